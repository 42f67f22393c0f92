package soak

import (
	"context"
	"fmt"
	"math"
	"math/big"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// mostCurves bounds a call. No two curves are alike, so the oracle has to run each.
const mostCurves = 64

// curveSize has few sizes, since these kernels take the longest to compile.
func (d *draw) curveSize() int { return d.size(256, 1024) }

// roughNumber returns one of a little under so many bits, in which no curve here finds a factor.
func (d *draw) roughNumber(size int) *big.Int {
	const primeBits = 116
	return product(times(size/primeBits, func(int) *big.Int { return d.anyPrime(primeBits) })...)
}

// firstStage has each curve's point after stage 1 as a result.
func firstStage(d *draw) call {
	n := d.roughNumber(d.curveSize())
	curves := prime.Curves{B1: 2 + d.Int64N(20), Count: d.upTo(min(mostCurves, d.limits.items)), Sigma: 1 + d.Uint32N(math.MaxUint32-mostCurves)}
	return call{
		shape: describe(curves.Count, n.BitLen()),
		count: curves.Count,
		run: func(ctx context.Context) (results, error) {
			var points []*big.Int
			curves.Save = func(residues []prime.Residue) error {
				points = append(points, times(len(residues), func(i int) *big.Int { return residues[i].X })...)
				return nil
			}
			if _, err := prime.ECM(ctx, d.engine.Arithmetic, n, curves); err != nil {
				return results{}, err
			}
			return results{ints: points}, nil
		},
		want: func() []*big.Int {
			k := bigref.LCM(curves.B1)
			return times(curves.Count, func(i int) *big.Int {
				x, z := bigref.NewCurve(curves.Sigma+uint32(i), n).Multiple(k)
				return d.oracle.ModMul(x, d.oracle.ModInverse(z, n), n)
			})
		},
		operands: func(i int) string {
			return fmt.Sprintf("n = %v\nB1 = %d\nsigma = %d", n, curves.B1, curves.Sigma+uint32(i))
		},
	}
}

// secondStage runs a curve whose stage 2 must find a small prime that its stage 1 misses. That prime is the result.
func secondStage(d *draw) call {
	const b1, b2, primeBits = 9, 100, 12
	p, k := d.nextPrime(d.numbers.Uniform(primeBits)), bigref.LCM(b1)
	curves := prime.Curves{B1: b1, B2: b2, Count: 1}
	for curves.Sigma == 0 || !leavesPrimeOrder(bigref.NewCurve(curves.Sigma, p), k, b1, b2) {
		curves.Sigma = d.Uint32()
	}
	n := product(p, d.roughNumber(d.curveSize()))
	return call{
		shape: describe(1, n.BitLen()),
		count: 1,
		run: func(ctx context.Context) (results, error) {
			found, err := prime.ECM(ctx, d.engine.Arithmetic, n, curves)
			if err != nil || found.Stage != 2 {
				return results{}, err
			}
			return results{ints: []*big.Int{found.Factor}}, nil
		},
		want:     func() []*big.Int { return []*big.Int{p} },
		operands: func(int) string { return fmt.Sprintf("n = %v\nsigma = %d", n, curves.Sigma) },
	}
}

// leavesPrimeOrder reports whether, modulo a prime, the order of k times the point is a prime above b1 and up to b2.
func leavesPrimeOrder(c bigref.Curve, k *big.Int, b1, b2 int64) bool {
	vanishes := func(k *big.Int) bool {
		_, z := c.Multiple(k)
		return z.Sign() == 0
	}
	singular := c.D.Cmp(one) <= 0
	if singular || vanishes(k) {
		return false
	}
	for q := b1 + 1; q <= b2; q++ {
		if order := big.NewInt(q); order.ProbablyPrime(0) && vanishes(product(k, order)) {
			return true
		}
	}
	return false
}
