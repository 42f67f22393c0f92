package bigref

import "math/big"

// Curve is a Montgomery curve B·y² = x³ + A·x² + x modulo N, on math/big, as the
// elliptic-curve method of factoring uses it. Its point has x = 2.
type Curve struct {
	// D is (A + 2)/4.
	N, D *big.Int
}

// NewCurve returns the curve of GMP-ECM's parametrisation 3, where D is sigma/2^32. n is odd, and above 1.
func NewCurve(sigma uint32, n *big.Int) Curve {
	return Curve{n, bigModMul(big.NewInt(int64(sigma)), new(big.Int).ModInverse(big.NewInt(1<<32), n), n)}
}

// Multiple returns k times the curve's point as X and Z, whose quotient is its x,
// by Montgomery's ladder. Z is 0 for the point at infinity.
func (c Curve) Multiple(k *big.Int) (x, z *big.Int) {
	low, high := point{big.NewInt(1), new(big.Int)}, point{big.NewInt(2), big.NewInt(1)}
	for bit := k.BitLen() - 1; bit >= 0; bit-- {
		if k.Bit(bit) == 0 {
			low, high = c.step(low, high)
		} else {
			high, low = c.step(high, low)
		}
	}
	return low.x, low.z
}

type point struct{ x, z *big.Int }

// step returns 2p and p + q, for points that differ by the curve's own.
func (c Curve) step(p, q point) (double, sum point) {
	mul := func(x, y *big.Int) *big.Int { return bigModMul(x, y, c.N) }
	u := new(big.Int).Sub(mul(p.x, q.x), mul(p.z, q.z))
	v := new(big.Int).Sub(mul(p.x, q.z), mul(p.z, q.x))
	sum = point{mul(u, u), mul(v, new(big.Int).Lsh(v, 1))}

	plus, minus := new(big.Int).Add(p.x, p.z), new(big.Int).Sub(p.x, p.z)
	high, low := mul(plus, plus), mul(minus, minus)
	cross := new(big.Int).Sub(high, low)
	return point{mul(high, low), mul(cross, new(big.Int).Add(low, mul(c.D, cross)))}, sum
}

// LCM returns the least common multiple of 1 to bound, by which stage 1 multiplies a curve's point.
func LCM(bound int64) *big.Int {
	k := big.NewInt(1)
	for i := range bound {
		next := big.NewInt(i + 1)
		k.Mul(k, next.Div(next, bigGCD(k, next)))
	}
	return k
}
