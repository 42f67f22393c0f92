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
	e := d.engine.Arithmetic
	return d.cheapBatch(evenModuli, gcdMultiplications).call(
		func(ctx context.Context, x, _, m []*big.Int) ([]*big.Int, error) { return e.ModInverse(ctx, x, m) },
		func(ctx context.Context, dst, x, _, m montgomery.Packed) error {
			return e.ModInversePacked(ctx, dst, x, m)
		},
		func(x, _, m *big.Int) *big.Int { return d.oracle.ModInverse(x, m) },
	)
}

// gcd gives each pair a common factor.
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
		func(x, _, m *big.Int) *big.Int { return d.oracle.GCD(x, m) },
	)
}

func jacobi(d *draw) call {
	e, b := d.engine.Arithmetic, d.cheapBatch(oneModulus, gcdMultiplications)
	oracle := func(x, _, m *big.Int) *big.Int { return big.NewInt(int64(byte(d.oracle.Jacobi(x, m).Int64()))) }
	if b.packed {
		x, m := repeatPacked(b.x, b.count), repeatPacked(b.m, b.moduliPassed())
		return b.checked(oracle, func(ctx context.Context) (results, error) {
			symbols := make([]int8, b.count)
			err := e.JacobiPacked(ctx, symbols, x, m)
			return fromSymbols(symbols), err
		})
	}
	x, m := repeat(b.x, b.count), repeat(b.m, b.moduliPassed())
	return b.checked(oracle, func(ctx context.Context) (results, error) {
		symbols, err := e.Jacobi(ctx, x, m)
		return fromSymbols(symbols), err
	})
}
