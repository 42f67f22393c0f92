package nat

import (
	"math/big"
	"math/bits"
)

// stepBits is how many bits of quotient one step of a division finds.
const stepBits = wordBits - 4

// A Divisor reduces numbers by a secret modulus N, of which not even the length
// may show. It divides by D = N·2^s, where s sets the top bit of the W bits that
// hold N. So the remainders are congruent modulo N and below 2^W, which is all
// that a Montgomery multiplier asks.
type Divisor struct {
	d, scratch []big.Word
	// reciprocal is 2^(2w-2) / (top/2 + 1), for the top word of D and words of w bits.
	reciprocal uint
}

// NewDivisor returns a divisor for moduli of so many words.
func NewDivisor(size int) Divisor {
	memory := make([]big.Word, 2*size)
	return Divisor{d: memory[:size], scratch: memory[size:]}
}

// Wipe forgets the modulus, and what was divided by it.
func (v *Divisor) Wipe() {
	clear(v.d)
	clear(v.scratch)
	v.reciprocal = 0
}

// Set makes n, which is not zero, the modulus.
func (v *Divisor) Set(n []big.Word) {
	d, shifted := v.d, v.scratch
	copy(d, n)
	// Shift by each power of two in turn, if the bits that would fall off are zero.
	for words := 1 << bits.Len(uint(len(d)-1)) >> 1; words > 0; words >>= 1 {
		var lost big.Word
		for _, w := range d[len(d)-words:] {
			lost |= w
		}
		clear(shifted[:words])
		copy(shifted[words:], d)
		Assign(d, shifted, ZeroMask(lost))
	}
	for n := wordBits / 2; n > 0; n >>= 1 {
		lost := shiftLeft(shifted, d, n, 0)
		Assign(d, shifted, ZeroMask(lost))
	}

	// The processor's division takes variable time, so this one goes bit by bit.
	top, rest := uint(d[len(d)-1])>>1+1, uint(1)<<(wordBits-2)
	for range wordBits {
		less, borrow := bits.Sub(rest<<1, top, 0)
		rest, v.reciprocal = less+top&-borrow, v.reciprocal<<1|(borrow^1)
	}
}

// shiftLeft sets z to the low words of x·2^n + in, and returns the word above them.
func shiftLeft(z, x []big.Word, n int, in big.Word) big.Word {
	for i, w := range x {
		z[i], in = w<<(n&(wordBits-1))|in, w>>((wordBits-n)&(wordBits-1))
	}
	return in
}

// step sets r, which is below D, to (r·2^n + in) mod D, for 0 < n ≤ stepBits and in < 2^n.
//
// The estimate of the quotient is never too large. Its truncations cost it less
// than 2^(n+4-w) ≤ 1 before it is rounded down, so it is at most one too small.
func (v *Divisor) step(r []big.Word, n int, in big.Word) {
	quotient, _ := bits.Mul(uint(r[len(r)-1]), v.reciprocal)
	quotient >>= wordBits - 1 - n
	top := shiftLeft(r, r, n, in)
	clear(v.scratch)
	top -= AddMul(v.scratch, v.d, big.Word(quotient))
	top -= SubMasked(r, r, v.scratch, ^big.Word(0))
	borrow := SubMasked(v.scratch, r, v.d, ^big.Word(0))
	Assign(r, v.scratch, ZeroMask(top^borrow))
}

// Reduce sets r to x mod D, for an x that is at least as long as r.
func (v *Divisor) Reduce(r, x []big.Word) {
	below := len(x) - len(r) + 1
	clear(r[copy(r, x[below:]):])
	for at := below * wordBits; at > 0; {
		n := min(at, stepBits)
		at -= n
		v.step(r, n, BitsAt(x, at, n))
	}
}

// PowerOfTwo sets r to 2^e mod D, for e ≥ W.
func (v *Divisor) PowerOfTwo(r []big.Word, e int) {
	clear(r)
	r[len(r)-1] = 1 << (wordBits - 2)
	for e -= len(r)*wordBits - 2; e > 0; e -= stepBits {
		v.step(r, min(e, stepBits), 0)
	}
}
