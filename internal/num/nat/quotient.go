package nat

import (
	"math/big"
	"math/bits"
)

// Quotient is Paillier's function L(u) = (u - 1)/p, for a secret odd p and a u below p².
// It holds -1/p mod 2^64, and then p in 64-bit words.
type Quotient []uint64

// NewQuotient pads p to so many words. It takes variable time.
func NewQuotient(p *big.Int, words int) Quotient {
	encoded := p.FillBytes(make([]byte, 8*words))
	defer clear(encoded)
	q := make(Quotient, 1+words)
	LoadWords(q[1:], encoded)
	q[0] = negInverse64(q[1])
	return q
}

// Words returns the length of p.
func (q Quotient) Words() int { return len(q) - 1 }

// Apply replaces the low half of u, which is twice as long as p, by L(u).
// It returns 1 if p does not divide u - 1, and otherwise 0.
//
// It starts from 1 - u modulo 2^W, where u has W bits, and adds the multiple of p that clears the
// low half. The multiplier has W/2 bits, so the sum is 0 only if the multiple is u - 1. For u = 0
// it would have to be 2^W - 1, which is too large.
func (q Quotient) Apply(u []uint64) (inexact uint64) {
	p, n := q[1:], q.Words()
	one, borrow := uint64(1), uint64(0)
	for i, word := range u {
		u[i], borrow = bits.Sub64(one, word, borrow)
		one = 0
	}
	var overflow uint64
	for i := range n {
		digit := u[i] * q[0]
		carry := addMul64(u[i:i+n], p, digit)
		u[i+n], overflow = bits.Add64(u[i+n], carry, overflow)
		u[i] = digit
	}
	return Nonzero(u[n:]...)
}
