package ecm

import "math/big"

// Position says how far a curve has come, in terms that hold for every program of its bounds.
type Position struct {
	// Steps counts the leading bits of lcm(1..B1) that the ladder has taken.
	Steps int
	// Bound is 0, or the number up to which stage 2 has tried the primes.
	Bound int64
}

// Curve is one curve modulo an odd N above 2. Any back end can take it on from where another has left it.
type Curve struct {
	N     *big.Int
	Sigma uint32
	Position
	// Numbers has the slots that its position needs, each below N. The others are 0.
	//
	// In stage 1, let k be the bits taken so far. X, Z is the even one of k and k + 1 times the point, and OddX, OddZ the odd one.
	// From then on X, Z is the point that stage 1 has left, and Product a multiple of every prime that either stage has found.
	Numbers [One]big.Int
}

// initial has each slot's first value. The ladder begins with 0 and 1 times the point.
var initial = [StateSlots][]big.Word{X: {1}, Z: {}, OddX: {2}, OddZ: {1}, Product: {1}, One: {1}}

// Load returns the value of one of the first StateSlots slots. It must not be changed.
func (c *Curve) Load(slot Slot) []big.Word {
	if c.Steps == 0 || slot == One || slot == Product && c.Bound == 0 {
		return initial[slot]
	}
	return c.Numbers[slot].Bits()
}

// Divisor returns the divisor of N that a finished curve has found, which may be 1 or N, and in which stage.
func (c *Curve) Divisor() (divisor *big.Int, stage int) {
	divisor = new(big.Int).GCD(nil, nil, &c.Numbers[Z], c.N)
	if divisor.BitLen() > 1 || c.Bound == 0 {
		return divisor, 1
	}
	return divisor.GCD(nil, nil, &c.Numbers[Product], c.N), 2
}

// AnyFinds reports whether any of some finished curves of one N has a Divisor above 1. It takes one greatest common divisor for all.
func AnyFinds(curves []*Curve) bool {
	var wide, quotient big.Int
	n, product := curves[0].N, big.NewInt(1)
	for _, c := range curves {
		last := Product
		if c.Bound == 0 {
			last = Z
		}
		quotient.QuoRem(wide.Mul(product, &c.Numbers[last]), n, product)
	}
	return product.GCD(nil, nil, product, n).BitLen() > 1
}
