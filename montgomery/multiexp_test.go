package montgomery_test

import (
	"context"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/montgomery"
)

// products is the operands of MultiExp.
type products struct {
	x, y [][]*big.Int
	m    []*big.Int
}

// add appends a product in which every third exponent is negative if signed is set.
func (p *products) add(g *bigref.Generator, terms int, m *big.Int, expBits int, signed bool) {
	p.x = append(p.x, generate(terms, func(i int) *big.Int {
		x := g.Uniform(m.BitLen() + i%5*200)
		if i%7 == 6 {
			x.Neg(x)
		}
		return x
	}))
	p.y = append(p.y, generate(terms, func(i int) *big.Int {
		y := g.Hard([]int{expBits, expBits, expBits - 1, 0, expBits, 3}[i%6])
		if signed && i%3 == 2 {
			y.Neg(y)
		}
		return y
	}))
	p.m = append(p.m, m)
}

func (p products) want(t *testing.T) []*big.Int {
	return generate(len(p.m), func(i int) *big.Int {
		powers, err := expMod.Batch(t.Context(), p.x[i], p.y[i], p.m[i:i+1])
		require.NoError(t, err)
		if p.m[i] == nil || p.m[i].Sign() <= 0 {
			return nil
		}
		return productMod(powers, p.m[i])
	})
}

func (p products) check(ctx context.Context, t *testing.T, e *montgomery.Engine) {
	t.Helper()
	want := p.want(t)
	got, err := e.MultiExp(ctx, p.x, p.y, p.m)
	require.Equal(t, nilItems(want), failedItems(t, err))
	requireSame(t, want, got)
}

func TestMultiExpOfMixedProducts(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		var p products
		g := bigref.NewGenerator(1)
		for i, bits := range hard.sizes {
			for _, terms := range []int{0, 1, 2, 3, 3, 8, 9, 20} {
				p.add(g, terms, g.Modulus(bits), hard.expBits, (i+terms)%2 == 0)
			}
		}
		for _, terms := range []int{0, 3, 20} {
			p.add(g, terms, prime127, hard.expBits, true)
			p.add(g, terms, big.NewInt(1<<40), hard.expBits, false)
			p.add(g, terms, big.NewInt(2*101), hard.expBits, true)
			p.add(g, terms, big.NewInt(-7), hard.expBits, false)
		}
		p.add(g, 20, prime127, hard.expBits, true)
		p.x[len(p.x)-1][2] = prime127
		p.add(g, 2, prime127, hard.expBits, false)
		p.y[len(p.y)-1][1] = nil

		var reports []int
		p.check(montgomery.WithProgress(t.Context(), func(done, total int) { reports = append(reports, total-done) }), t, e)
		require.IsDecreasing(t, reports)
		require.Zero(t, reports[len(reports)-1])
	})
}

func TestMultiExpOfManyShortProducts(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		var p products
		g := bigref.NewGenerator(2)
		for i := range hard.many {
			p.add(g, 3+i%50/49*5, []*big.Int{prime127, big.NewInt(1<<61 - 1)}[i%2], hard.expBits, true)
		}
		p.check(t.Context(), t, e)
	})
}

func TestMultiExpOfOneLongProduct(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		g := bigref.NewGenerator(3)
		for _, m := range []*big.Int{prime127, hardModulus(hard.sizes[len(hard.sizes)-1] / 2)} {
			var p products
			p.add(g, 40*hard.items, m, hard.expBits, m == prime127)
			p.check(t.Context(), t, e)
		}
		// Equal exponents fill one bucket at each place.
		var p products
		p.add(g, 120*hard.items, prime127, 0, false)
		p.y[0] = generate(len(p.y[0]), func(int) *big.Int { return big.NewInt(0b1011011) })
		p.check(t.Context(), t, e)
		last := len(p.x[0]) - 1
		for _, p.x[0][last] = range []*big.Int{prime127, nil} {
			p.y[0][last] = big.NewInt(-1)
			p.check(t.Context(), t, e)
		}
	})
}

func TestMultiExpArguments(t *testing.T) {
	e, ctx := openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU, MaxExponentBits: 8}), t.Context()
	x, y := [][]*big.Int{ints(2, 3)}, [][]*big.Int{ints(1, -1), ints(256, 0), ints(3, 2)}
	got, err := e.MultiExp(ctx, x, y, ints(101))
	requireSame(t, []*big.Int{big.NewInt(68), nil, big.NewInt(72)}, got)
	require.ErrorIs(t, err, montgomery.ErrTooLarge)
	requireSame(t, ints(2, 3), x[0])
	require.Equal(t, montgomery.Stats{CPUItems: 2}, e.Stats())

	_, err = e.MultiExp(ctx, x, y, ints(101, 103))
	require.ErrorIs(t, err, montgomery.ErrInvalid)
	_, err = e.MultiExp(ctx, x, [][]*big.Int{ints(1)}, ints(101))
	require.ErrorIs(t, err, montgomery.ErrInvalid)
	require.ErrorContains(t, err, "product 0 has 2 bases and 1 exponents")
	got, err = e.MultiExp(ctx, nil, nil, ints(101))
	require.NoError(t, err)
	require.Empty(t, got)
}
