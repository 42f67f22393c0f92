package cpu_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	syscpu "golang.org/x/sys/cpu"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/testkit/conformance"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

func open(t testing.TB, ifma bool, strategy montgomery.Strategy) *montgomery.Engine {
	if ifma {
		cpu.NeedIFMA(t)
	}
	defer func(has bool) { syscpu.X86.HasAVX512IFMA = has }(syscpu.X86.HasAVX512IFMA)
	syscpu.X86.HasAVX512IFMA = ifma
	e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU, Strategy: strategy})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return e
}

func TestConformance(t *testing.T) {
	options := conformance.Options{AllClasses: true, Secret: true}
	t.Run("portable", func(t *testing.T) { conformance.Run(t, open(t, false, montgomery.Auto), options) })
	for _, strategy := range []montgomery.Strategy{montgomery.Auto, montgomery.Coarse, montgomery.Fine} {
		t.Run(strategy.String(), func(t *testing.T) { conformance.Run(t, open(t, true, strategy), options) })
	}
}

// BenchmarkRatio reports how many times as fast an engine is as plain loops over
// math/big and GMP. Run it with -cpu 1.
func BenchmarkRatio(b *testing.B) {
	for _, path := range []string{"ifma", "portable"} {
		for _, bits := range []int{256, 1024, 2048, 4096, 8192} {
			for _, c := range []ratioCase{{"exp", 8, 8}, {"exp", 1, 1}, {"mul", 512, 1}, {"mul", 512, 512}} {
				b.Run(fmt.Sprintf("%s/%s/bits=%d/items=%d/moduli=%d", path, c.op, bits, c.items, c.moduli), func(b *testing.B) {
					c.run(b, open(b, path == "ifma", montgomery.Auto), bits)
				})
			}
		}
	}
}

type ratioCase struct {
	op            string
	items, moduli int
}

func (c ratioCase) run(b *testing.B, e *montgomery.Engine, bits int) {
	gmp, err := bigref.GMP()
	need.Or(b, "gmp", err)
	var x, y, m []*big.Int
	generator := bigref.NewGenerator(1)
	for range c.items {
		modulus := generator.Uniform(bits)
		x, y, m = append(x, generator.Uniform(bits-1)), append(y, generator.Uniform(bits)), append(m, modulus.SetBit(modulus, 0, 1))
	}
	m = m[:c.moduli]

	batch, onGMP := e.ModExp, gmp.ModExp
	onBig := func(x, y, m *big.Int) *big.Int { return new(big.Int).Exp(x, y, m) }
	if c.op == "mul" {
		batch, onGMP = e.ModMul, gmp.ModMul
		onBig = func(x, y, m *big.Int) *big.Int { z := new(big.Int).Mul(x, y); return z.Mod(z, m) }
	}
	var got []*big.Int
	want := make([]*big.Int, c.items)
	loop := func(f bigref.Func) func() {
		return func() {
			for i := range want {
				want[i] = f(x[i], y[i], m[i%len(m)])
			}
		}
	}
	best := cpu.Race(b, func() { got, err = batch(b.Context(), x, y, m) }, loop(onBig), loop(onGMP))
	require.NoError(b, err)
	for i := range want {
		require.Zero(b, want[i].Cmp(got[i]))
	}
	b.ReportMetric(best[0]/float64(c.items), "ns/item")
	b.ReportMetric(best[1]/best[0], "x-math/big")
	b.ReportMetric(best[2]/best[0], "x-GMP")
}
