package cpu_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/cpu/cputest"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

// eachEngine runs a benchmark on an engine that chooses its kernels, then with each multiplier forced.
func eachEngine(b *testing.B, f func(*testing.B, *montgomery.Engine)) {
	run := func(b *testing.B) { f(b, open(b, montgomery.Auto)) }
	b.Run("auto", run)
	cputest.Each(b, run)
}

// BenchmarkRatio reports how many times as fast an engine is as plain loops over
// math/big and GMP. Run it and the two below with -cpu 1.
func BenchmarkRatio(b *testing.B) {
	cases := []ratioCase{{"exp", 8, 8}, {"secret", 8, 8}, {"exp", 1, 1}, {"secret", 1, 1}, {"mul", 512, 1}, {"mul", 512, 512}}
	eachEngine(b, func(b *testing.B, e *montgomery.Engine) {
		for _, bits := range []int{256, 1024, 2048, 4096, 8192} {
			for _, c := range cases {
				name := fmt.Sprintf("%s/bits=%d/items=%d/moduli=%d", c.op, bits, c.items, c.moduli)
				b.Run(name, func(b *testing.B) { c.run(b, e, bits) })
			}
		}
	})
}

type ratioCase struct {
	op            string
	items, moduli int
}

func uniform(g *bigref.Generator, count, bits int) []*big.Int {
	numbers := make([]*big.Int, count)
	for i := range numbers {
		numbers[i] = g.Uniform(bits)
	}
	return numbers
}

func oddModuli(g *bigref.Generator, count, bits int) []*big.Int {
	moduli := uniform(g, count, bits)
	for _, m := range moduli {
		m.SetBit(m, 0, 1)
	}
	return moduli
}

func pack(numbers []*big.Int, bits int) montgomery.Packed {
	p := montgomery.Packed{Data: make([]byte, len(numbers)*bits/8), Width: bits / 8}
	for i, x := range numbers {
		x.FillBytes(p.At(i))
	}
	return p
}

func (c ratioCase) run(b *testing.B, e *montgomery.Engine, bits int) {
	gmp, err := bigref.GMP()
	need.Or(b, "gmp", err)
	g := bigref.NewGenerator(1)
	x, y, m := uniform(g, c.items, bits-1), uniform(g, c.items, bits), oddModuli(g, c.moduli, bits)

	var got []*big.Int
	ours := func() { got, err = e.ModExp(b.Context(), x, y, m) }
	onGMP := gmp.ModExp
	onBig := func(x, y, m *big.Int) *big.Int { return new(big.Int).Exp(x, y, m) }
	dst := pack(x, bits)
	switch c.op {
	case "mul":
		ours = func() { got, err = e.ModMul(b.Context(), x, y, m) }
		onGMP = gmp.ModMul
		onBig = func(x, y, m *big.Int) *big.Int { z := new(big.Int).Mul(x, y); return z.Mod(z, m) }
	case "secret":
		x, y, m := pack(x, bits), pack(y, bits), pack(m, bits)
		ours = func() { err = e.ModExpSecret(b.Context(), dst, x, y, m) }
	}
	want := make([]*big.Int, c.items)
	loop := func(f bigref.Func) func() {
		return func() {
			for i := range want {
				want[i] = f(x[i], y[i], m[i%len(m)])
			}
		}
	}
	best := cpu.Race(b, ours, loop(onBig), loop(onGMP))
	require.NoError(b, err)
	if got != nil {
		dst = pack(got, bits)
	}
	require.Equal(b, pack(want, bits), dst)
	b.ReportMetric(best[0]/float64(c.items), "ns/item")
	b.ReportMetric(best[1]/best[0], "x-math/big")
	b.ReportMetric(best[2]/best[0], "x-GMP")
}

// BenchmarkRatioOfPairs reports how many times as fast r^n is modulo n² as modulo n² + 2.
func BenchmarkRatioOfPairs(b *testing.B) {
	const items = 8
	eachEngine(b, func(b *testing.B, e *montgomery.Engine) {
		for _, bits := range []int{1024, 2048, 3072, 4096} {
			b.Run(fmt.Sprint("bits=", bits), func(b *testing.B) {
				g := bigref.NewGenerator(1)
				r, n := uniform(g, items, bits-1), oddModuli(g, 1, bits)
				modulo := func(m *big.Int) func() {
					return func() {
						_, err := e.ModExp(b.Context(), r, n, []*big.Int{m})
						require.NoError(b, err)
					}
				}
				square := new(big.Int).Mul(n[0], n[0])
				best := cpu.Race(b, modulo(square), modulo(new(big.Int).Add(square, big.NewInt(2))))
				b.ReportMetric(best[0]/items, "ns/item")
				b.ReportMetric(best[1]/best[0], "x-plain")
			})
		}
	})
}

// BenchmarkRatioOfRSA reports how many times as fast SignPSS is as crypto/rsa's.
func BenchmarkRatioOfRSA(b *testing.B) {
	opts := rsa.PSSOptions{Hash: crypto.SHA256, SaltLength: rsa.PSSSaltLengthEqualsHash}
	digest := make([]byte, opts.Hash.Size())
	for _, bits := range []int{2048, 3072, 4096} {
		b.Run(fmt.Sprint("bits=", bits), func(b *testing.B) {
			theirs, err := rsa.GenerateKey(rand.Reader, bits)
			require.NoError(b, err)
			eachEngine(b, func(b *testing.B, e *montgomery.Engine) {
				ours, err := batchrsa.NewPrivateKey(e, theirs)
				require.NoError(b, err)
				for _, items := range []int{1, 16} {
					b.Run(fmt.Sprint("items=", items), func(b *testing.B) {
						digests := slices.Repeat([][]byte{digest}, items)
						best := cpu.Race(b, func() {
							_, err := ours.SignPSS(b.Context(), digests, opts)
							require.NoError(b, err)
						}, func() {
							for range items {
								_, err := theirs.Sign(rand.Reader, digest, &opts)
								require.NoError(b, err)
							}
						})
						b.ReportMetric(best[0]/float64(items), "ns/item")
						b.ReportMetric(best[1]/best[0], "x-crypto/rsa")
					})
				}
			})
		})
	}
}
