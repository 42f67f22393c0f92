package soak

import (
	"context"
	"fmt"
	"math"
	"math/big"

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
			k := leastCommonMultiple(curves.B1)
			return times(curves.Count, func(i int) *big.Int {
				p := newCurve(curves.Sigma+uint32(i), n).multiple(k)
				return d.oracle.ModMul(p.x, d.oracle.ModInverse(p.z, n), n)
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
	p, k := d.nextPrime(d.numbers.Uniform(primeBits)), leastCommonMultiple(b1)
	curves := prime.Curves{B1: b1, B2: b2, Count: 1}
	for curves.Sigma == 0 || !newCurve(curves.Sigma, p).leavesPrimeOrder(k, b1, b2) {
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

// curve is the oracle: a Montgomery curve modulo n on math/big, where a24 is (A + 2)/4.
type curve struct{ n, a24 *big.Int }

type point struct{ x, z *big.Int }

// newCurve follows GMP-ECM's parametrisation 3: a24 is sigma/2^32, and the point has x = 2.
func newCurve(sigma uint32, n *big.Int) curve {
	c := curve{n: n}
	c.a24 = c.mul(big.NewInt(int64(sigma)), new(big.Int).ModInverse(big.NewInt(1<<32), n))
	return c
}

func (c curve) mul(x, y *big.Int) *big.Int {
	z := new(big.Int).Mul(x, y)
	return z.Mod(z, c.n)
}

func sumAndDifference(x, y *big.Int) (sum, difference *big.Int) {
	return new(big.Int).Add(x, y), new(big.Int).Sub(x, y)
}

// step returns 2p and p + q, for points that differ by the curve's own.
func (c curve) step(p, q point) (double, sum point) {
	pPlus, pMinus := sumAndDifference(p.x, p.z)
	qPlus, qMinus := sumAndDifference(q.x, q.z)
	u, v := sumAndDifference(c.mul(pMinus, qPlus), c.mul(pPlus, qMinus))
	sum = point{c.mul(u, u), c.mul(v, new(big.Int).Lsh(v, 1))}

	high, low := c.mul(pPlus, pPlus), c.mul(pMinus, pMinus)
	cross := new(big.Int).Sub(high, low)
	return point{c.mul(high, low), c.mul(cross, new(big.Int).Add(low, c.mul(c.a24, cross)))}, sum
}

// multiple returns k times the curve's point, by Montgomery's ladder.
func (c curve) multiple(k *big.Int) point {
	low, high := point{one, new(big.Int)}, point{big.NewInt(2), one}
	for bit := k.BitLen() - 1; bit >= 0; bit-- {
		if k.Bit(bit) == 0 {
			low, high = c.step(low, high)
		} else {
			high, low = c.step(high, low)
		}
	}
	return low
}

// leavesPrimeOrder reports whether, modulo a prime, the order of k times the point is a prime above b1 and up to b2.
func (c curve) leavesPrimeOrder(k *big.Int, b1, b2 int64) bool {
	singular := c.a24.Cmp(one) <= 0
	if singular || c.multiple(k).z.Sign() == 0 {
		return false
	}
	for q := b1 + 1; q <= b2; q++ {
		if order := big.NewInt(q); order.ProbablyPrime(0) && c.multiple(product(k, order)).z.Sign() == 0 {
			return true
		}
	}
	return false
}
