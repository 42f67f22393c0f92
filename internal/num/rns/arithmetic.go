package rns

import (
	"math"
	"math/big"
	"math/bits"
)

// prime is one below 2^30, with arithmetic on numbers below 2^32.
// Which primes a system has can be a secret, so none of it divides or branches on a value.
type prime struct {
	value      uint64
	reciprocal uint64 // 2^64/value
}

// newPrime takes variable time.
func newPrime(value uint64) prime { return prime{value, math.MaxUint64 / value} }

// reduce returns x mod p. The quotient's estimate is at most 1 short.
func (p prime) reduce(x uint64) uint64 {
	estimate, _ := bits.Mul64(x, p.reciprocal)
	x -= (estimate + 1) * p.value
	return x + p.value&-(x>>63)
}

func (p prime) mul(x, y uint64) uint64 { return p.reduce(x * y) }

// pow is for an exponent below 2^30.
func (p prime) pow(x, e uint64) uint64 {
	power := uint64(1)
	for range 30 {
		power, x, e = p.mul(power, (x-1)&-(e&1)+1), p.mul(x, x), e>>1
	}
	return power
}

func (p prime) inverse(x uint64) uint64 { return p.pow(x, p.value-2) }
func (p prime) negate(x uint64) uint64  { return p.mul(x, p.value-1) }

// word returns 2^32 mod p.
func (p prime) word() uint64 { return p.reduce(1 << 32) }

// wordInverse returns 1/p mod 2^64. p is its own inverse to 3 bits, and each step doubles that.
func (p prime) wordInverse() uint64 {
	inverse := p.value
	for range 5 {
		inverse *= 2 - p.value*inverse
	}
	return inverse
}

// negatedInverse returns -1/p mod 2^32.
func (p prime) negatedInverse() uint32 { return uint32(-p.wordInverse()) }

// of returns n mod p.
func (p prime) of(n []big.Word) (rest uint64) {
	for i := len(n)*bits.UintSize/32 - 1; i >= 0; i-- {
		rest = p.reduce(rest<<32 | uint64(word32(n, i)))
	}
	return rest
}

// multiply sets n to n·p, which must fit.
func (p prime) multiply(n []big.Word) {
	var carry uint
	for i, w := range n {
		high, low := bits.Mul(uint(w), uint(p.value))
		low, carry = bits.Add(low, carry, 0)
		n[i], carry = big.Word(low), high+carry
	}
}

// divide sets z to n/p, for a multiple n of p, from the lowest word up.
func (p prime) divide(z, n []big.Word) {
	inverse, owed := uint(p.wordInverse()), uint(0)
	for i, w := range n {
		rest, borrow := bits.Sub(uint(w), owed, 0)
		high, _ := bits.Mul(rest*inverse, uint(p.value))
		z[i], owed = big.Word(rest*inverse), high+borrow
	}
}

// quotient returns x·2^shift/d, for x below d, a bit at a time.
func quotient(x, d uint64, shift int) (q uint64) {
	for range shift {
		less, borrow := bits.Sub64(x<<1, d, 0)
		x, q = less+d&-borrow, q<<1|(borrow^1)
	}
	return q
}

// word32 returns bits 32i to 32i+31 of n.
func word32(n []big.Word, i int) uint32 {
	return uint32(n[32*i/bits.UintSize] >> (32 * i % bits.UintSize))
}
