package cpu

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// A divisor divides by a public N of k words, in the base B of a word. It takes variable time.
//
// For each word of the quotient, math/big multiplies N and then subtracts. This adds the same
// multiple of the complement B^k - N, in one pass.
type divisor struct {
	n, complement []big.Word
	// high and low are the top words of N·2^shift, whose top bit is set.
	shift     uint
	high, low uint
	// reciprocal is (B³ - 1) / (high·B + low) - B.
	reciprocal uint
}

// set makes n, which is not zero, the divisor. It must not change while it is in use.
func (d *divisor) set(n []big.Word) {
	d.n = new(big.Int).SetBits(n).Bits()
	top := len(d.n) - 1
	d.complement = memory.Resized(d.complement, len(d.n))
	carry := uint(1)
	for i, w := range d.n {
		var word uint
		word, carry = bits.Add(^uint(w), 0, carry)
		d.complement[i] = big.Word(word)
	}
	d.shift = uint(bits.LeadingZeros(uint(d.n[top])))
	d.high, d.low = d.shifted(d.n, top), d.shifted(d.n, top-1)

	// The reciprocal is the quotient of the three words ^high, ^low, B - 1. One step of Knuth's division finds it.
	q, rest := bits.Div(^d.high, ^d.low, d.high)
	for overflow := uint(0); overflow == 0; q-- {
		excess, _ := bits.Mul(q, d.low)
		if excess <= rest {
			break
		}
		rest, overflow = bits.Add(rest, d.high, 0)
	}
	d.reciprocal = q
}

// shifted returns word i of x·2^shift, which is zero for a negative i.
func (d *divisor) shifted(x []big.Word, i int) (word uint) {
	if i > 0 {
		word = uint(x[i-1]) >> 1 >> (^d.shift % bits.UintSize)
	}
	if i >= 0 {
		word |= uint(x[i]) << (d.shift % bits.UintSize)
	}
	return word
}

// divide replaces t, whose top word is zero, with its remainder.
func (d *divisor) divide(t []big.Word) {
	k := len(d.n)
	for top := len(t) - 1; top >= k; top-- {
		// The k + 1 words from here on are below B·N.
		window := t[top-k:]
		q := big.Word(d.estimate(d.shifted(t, top), d.shifted(t, top-1), d.shifted(t, top-2)))
		// Adding q·(B^k - N) leaves q in the top word, unless q was one too large.
		if q != 0 && t[top]+nat.AddMul(window, d.complement, q) != q {
			nat.AddMul(window, d.n, 1)
		}
		t[top] = 0
	}
}

// estimate divides the top three words of a window by the top two of N, as Möller and Granlund do.
// That gives the next word of the quotient or, rarely, one more.
func (d *divisor) estimate(u2, u1, u0 uint) uint {
	if u2 == d.high && u1 == d.low {
		return ^uint(0)
	}
	q, fraction := bits.Mul(u2, d.reciprocal)
	fraction, carry := bits.Add(fraction, u1, 0)
	q += u2 + carry

	// r is the remainder that q + 1 leaves, modulo B².
	p1, p0 := bits.Mul(q, d.low)
	r0, borrow := bits.Sub(u0, p0, 0)
	r1, _ := bits.Sub(u1-q*d.high, p1, borrow)
	r0, borrow = bits.Sub(r0, d.low, 0)
	r1, _ = bits.Sub(r1, d.high, borrow)

	// q + 1 stands if r1 is below the fraction. A branch on that would often be mispredicted.
	_, stands := bits.Sub(r1, fraction, 0)
	q += stands
	r0, carry = bits.Add(r0, d.low&(stands-1), 0)
	r1, _ = bits.Add(r1, d.high&(stands-1), carry)
	if r1 > d.high || r1 == d.high && r0 >= d.low {
		q++
	}
	return q
}
