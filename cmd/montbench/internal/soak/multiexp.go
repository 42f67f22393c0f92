package soak

import (
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// multiExp has many short products, or a few long ones whose powers repeat.
func multiExp(d *draw) call {
	shape := d.withExponent(montgomery.Shape{ModulusBits: d.vectorSize(), OneModulus: d.oneIn(2)}, 256)
	powers, repeats := 1+d.IntN(4), 1
	if d.oneIn(4) {
		shape.Count = powers
		repeats = d.count(shape)
	}
	shape.Count = powers * repeats
	count := d.count(shape)
	shape.Count = powers
	period := d.period(count, shape)

	m := times(period, func(int) *big.Int { return d.modulus(shape.ModulusBits) })
	if shape.OneModulus {
		m = repeat(m[:1], period)
	}
	x := times(period, func(i int) []*big.Int { return d.units(powers, m[i]) })
	y := times(period, func(int) []*big.Int { return d.exponents(powers, shape.ExponentBits) })
	if d.oneIn(4) {
		d.negateSome(y[0])
	}
	lengthen := func(products [][]*big.Int) [][]*big.Int {
		return repeat(times(period, func(i int) []*big.Int { return repeat(products[i], powers*repeats) }), count)
	}
	bases, exponents, moduli := lengthen(x), lengthen(y), repeat(m, count)
	if shape.OneModulus {
		moduli = moduli[:1]
	}
	return call{
		shape: fmt.Sprintf("%s, with %d powers each", describe(count, shape.ModulusBits), powers*repeats),
		count: count,
		run: func(ctx context.Context) (results, error) {
			z, err := d.engine.Arithmetic.MultiExp(ctx, bases, exponents, moduli)
			return results{ints: z}, err
		},
		want: func() []*big.Int {
			return times(period, func(i int) *big.Int {
				return d.oracle.ModExp(d.powerProduct(x[i], y[i], m[i]), big.NewInt(int64(repeats)), m[i])
			})
		},
	}
}
