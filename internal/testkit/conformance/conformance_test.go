package conformance

import (
	"context"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/montgomery"
)

func openCPU(t *testing.T) *montgomery.Engine {
	e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return e
}

func TestCPU(t *testing.T) {
	Run(t, openCPU(t), Options{Sizes: []int{256, 1024, 2048, 5120}, AllClasses: true, Items: 9, Secret: true})
}

func allTrials(t *testing.T, o Options) []trial {
	o, err := o.resolve()
	require.NoError(t, err)
	var trials []trial
	for _, p := range o.parts() {
		trials = append(trials, p.trials()...)
	}
	return trials
}

func TestOptionsBoundWhatIsAsked(t *testing.T) {
	o := Options{Sizes: []int{4096, 512, 1536}, MinModulusBits: 500, MaxModulusBits: 2048, MaxExponentBits: 12, Items: 3, Secret: true}
	lengths := map[int]bool{}
	for _, tr := range allTrials(t, o) {
		if slices.ContainsFunc(tr.forms, func(f form) bool { return f.secret }) {
			lengths[8*width(tr.m)] = true
		}
		for i, m := range tr.m {
			if tr.causes[i] == nil && m.Bit(0) == 1 && !tr.forms[0].secret {
				lengths[m.BitLen()] = true
			}
		}
		for i, y := range tr.y {
			if tr.causes[i] == nil && tr.op == batch.ModExp {
				require.LessOrEqual(t, y.BitLen(), 12, tr.name)
			}
		}
	}
	for bits := range lengths {
		require.True(t, bits >= 500 && bits <= 512 || bits > 1280 && bits <= 1536, "a modulus of %d bits", bits)
	}
	for _, bits := range []int{500, 511, 512, 1281, 1535, 1536} {
		require.True(t, lengths[bits], "no modulus of %d bits", bits)
	}
}

// spoiled is an engine with a fault in each item of ModExp or of ModMulPacked.
type spoiled struct {
	*montgomery.Engine
	item  func(z, x, y, m *big.Int) *big.Int
	slot  func(dst []byte)
	quiet bool // it swallows errors
}

func (s spoiled) ModExp(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error) {
	results, err := s.Engine.ModExp(ctx, x, y, m)
	for i, z := range results {
		if z != nil && s.item != nil {
			results[i] = s.item(z, x[i%len(x)], y[i%len(y)], m[i%len(m)])
		}
	}
	if s.quiet {
		err = nil
	}
	return results, err
}

func (s spoiled) ModMulPacked(ctx context.Context, dst, x, y, m montgomery.Packed) error {
	err := s.Engine.ModMulPacked(ctx, dst, x, y, m)
	if s.slot != nil {
		s.slot(dst.At(dst.Len() - 1))
	}
	return err
}

func TestWrongEnginesAreCaught(t *testing.T) {
	when := func(wrong func(z, x, y, m *big.Int) bool, result func(z, x, m *big.Int) *big.Int) spoiled {
		return spoiled{item: func(z, x, y, m *big.Int) *big.Int {
			if wrong(z, x, y, m) {
				return result(z, x, m)
			}
			return z
		}}
	}
	offByOne := func(z, _, _ *big.Int) *big.Int { return plus(z, 1) }
	engines := map[string]spoiled{
		"ends on m": when(
			func(z, x, _, m *big.Int) bool { return z.Sign() == 0 && x.Sign() > 0 && x.Cmp(m) < 0 },
			func(_, _, m *big.Int) *big.Int { return new(big.Int).Set(m) }),
		"returns its input": when(
			func(z, x, _, _ *big.Int) bool { return z.Cmp(x) == 0 },
			func(_, x, _ *big.Int) *big.Int { return x }),
		"reduces its input in place": when(
			func(_, x, _, m *big.Int) bool { return x.Cmp(m) >= 0 },
			func(z, x, m *big.Int) *big.Int { x.Mod(x, m); return z }),
		"x^0 mod 1":             when(func(_, _, y, m *big.Int) bool { return y.Sign() == 0 && m.BitLen() == 1 }, offByOne),
		"both signs negative":   when(func(_, x, y, _ *big.Int) bool { return x.Sign() < 0 && y.Sign() < 0 }, offByOne),
		"one bit into a class":  when(func(_, _, _, m *big.Int) bool { return m.BitLen() == 257 }, offByOne),
		"exponent over modulus": when(func(_, _, y, m *big.Int) bool { return m.BitLen() > 64 && y.BitLen() > m.BitLen() }, offByOne),
		"hides bad items":       {quiet: true},
		"spoils the last slot":  {slot: func(dst []byte) { dst[0] ^= 0x80 }},
	}
	cpu, trials := openCPU(t), allTrials(t, Options{Sizes: []int{256, 512}, Items: 5})
	caught := func(e spoiled) bool {
		e.Engine = cpu
		return slices.ContainsFunc(trials, func(tr trial) bool { return tr.check(t.Context(), e) != nil })
	}
	require.False(t, caught(spoiled{}))
	for name, e := range engines {
		require.True(t, caught(e), name)
	}
}
