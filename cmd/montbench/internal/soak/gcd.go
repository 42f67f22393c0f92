package soak

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// gcdMultiplications is about how many take as long as a GCD. The calls here leave a batch's y unused.
const gcdMultiplications = 8

// modInverse has some items with no inverse, which must fail.
func modInverse(d *draw) call {
	e, b := d.engine.Arithmetic, d.cheapBatch(evenModuli, gcdMultiplications)
	invert := func(k int, x *big.Int) *big.Int { return d.oracle.ModInverse(x, b.modulus(k)) }
	return b.call(
		func(ctx context.Context, x, _, m []*big.Int) ([]*big.Int, error) { return e.ModInverse(ctx, x, m) },
		func(ctx context.Context, dst, x, _, m montgomery.Packed) error {
			return e.ModInversePacked(ctx, dst, x, m)
		},
		func() []*big.Int { return b.results(b.x, invert) },
	)
}

// gcd gives each pair a common factor, which is the same all along its chain.
func gcd(d *draw) call {
	e, b := d.engine.Arithmetic, d.cheapBatch(ownModuli, gcdMultiplications)
	for i, m := range b.m {
		common := d.numbers.Hard(d.upTo(m.BitLen() / 2))
		m.Sub(m, new(big.Int).Rem(m, common))
		b.x[i].Rem(b.x[i], m)
		b.x[i].Sub(b.x[i], new(big.Int).Rem(b.x[i], common))
	}
	return b.call(
		func(ctx context.Context, x, _, m []*big.Int) ([]*big.Int, error) { return e.GCD(ctx, x, m) },
		func(ctx context.Context, dst, x, _, m montgomery.Packed) error { return e.GCDPacked(ctx, dst, x, m) },
		func() []*big.Int { return b.each(func(x, _, m *big.Int) *big.Int { return d.oracle.GCD(x, m) }) },
	)
}

func jacobi(d *draw) call {
	e, b := d.engine.Arithmetic, d.cheapBatch(oneModulus, gcdMultiplications)
	first := b.operands(b.x)
	// The symbol of x·g is the product of theirs, also where a byte holds -1 as 255.
	want := func() []*big.Int {
		symbol := func(x, m *big.Int) byte { return byte(d.oracle.Jacobi(x, m).Int64()) }
		ofG := times(len(b.x), func(k int) byte { return symbol(b.g, b.modulus(k)) })
		period := b.each(func(x, _, m *big.Int) *big.Int { return big.NewInt(int64(symbol(x, m))) })
		return b.follow(period, func(k int, z *big.Int) *big.Int { return big.NewInt(int64(byte(z.Int64()) * ofG[k])) })
	}
	if b.packed {
		x, m := repeatPacked(first, b.count), repeatPacked(b.m, b.moduliPassed())
		return b.checked(first, want, func(ctx context.Context) (results, error) {
			symbols := make([]int8, b.count)
			err := e.JacobiPacked(ctx, symbols, x, m)
			return fromSymbols(symbols), err
		})
	}
	x, m := repeat(first, b.count), repeat(b.m, b.moduliPassed())
	return b.checked(first, want, func(ctx context.Context) (results, error) {
		symbols, err := e.Jacobi(ctx, x, m)
		return fromSymbols(symbols), err
	})
}
