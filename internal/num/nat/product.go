package nat

import (
	"math/big"
	"math/bits"
)

// blockWords is how many words the assembly takes at a time.
const blockWords = 4

// Padded returns the length at which numbers of so many words are multiplied fastest.
func Padded(words int) int {
	if !HasAssembly() {
		return words
	}
	return (words + blockWords - 1) / blockWords * blockWords
}

// mulByRows, sqrByRows and divideByRows are Mul, Sqr and DivideByR for any length and processor.
func mulByRows(z, x, y []big.Word) {
	clear(z[:len(x)])
	for i, w := range y {
		z[i+len(x)] = AddMul(z[i:], x, w)
	}
}

func sqrByRows(z, x []big.Word) {
	clear(z[:len(x)])
	for i, w := range x {
		z[i+len(x)] = AddMul(z[2*i+1:], x[i+1:], w)
	}
	// z holds each product of two different words once. Double it and add the squares.
	var shifted, carry uint
	for i, w := range x {
		hi, lo := bits.Mul(uint(w), uint(w))
		z0, z1 := uint(z[2*i]), uint(z[2*i+1])
		lo, carry = bits.Add(lo, z0<<1|shifted, carry)
		hi, carry = bits.Add(hi, z1<<1|z0>>(wordBits-1), carry)
		z[2*i], z[2*i+1] = big.Word(lo), big.Word(hi)
		shifted = z1 >> (wordBits - 1)
	}
}

// The sum is below R·(R + n), so one subtraction brings the quotient below R.
func divideByRows(z, t, n []big.Word, negInverse big.Word) {
	var sum, carry uint
	for i := range n {
		top := AddMul(t[i:], n, t[i]*negInverse)
		sum, carry = bits.Add(uint(t[i+len(n)]), uint(top), carry)
		t[i+len(n)] = big.Word(sum)
	}
	SubMasked(z, t[len(n):], n, -big.Word(carry))
}
