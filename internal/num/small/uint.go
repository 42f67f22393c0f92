// Package small does number theory on the CPU for numbers of up to 128 bits,
// with no allocation: an exact primality test for one word, and Pollard's rho.
// Nothing in it takes constant time.
package small

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// Bits is the length of the longest number.
const Bits = 128

// Uint is a number of that length.
type Uint struct{ Hi, Lo uint64 }

var one = Uint{0, 1}

// FromBig returns the absolute value of n, which must fit.
func FromBig(n *big.Int) Uint {
	var b [16]byte
	n.FillBytes(b[:])
	return Uint{binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:])}
}

// Big returns a as a new integer.
func (a Uint) Big() *big.Int {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], a.Hi)
	binary.BigEndian.PutUint64(b[8:], a.Lo)
	return new(big.Int).SetBytes(b[:])
}

// BitLen returns the length of a.
func (a Uint) BitLen() int {
	if a.Hi != 0 {
		return 64 + bits.Len64(a.Hi)
	}
	return bits.Len64(a.Lo)
}

func (a Uint) add(b Uint) (sum Uint, carry uint64) {
	sum.Lo, carry = bits.Add64(a.Lo, b.Lo, 0)
	sum.Hi, carry = bits.Add64(a.Hi, b.Hi, carry)
	return sum, carry
}

func (a Uint) sub(b Uint) (difference Uint, borrow uint64) {
	difference.Lo, borrow = bits.Sub64(a.Lo, b.Lo, 0)
	difference.Hi, borrow = bits.Sub64(a.Hi, b.Hi, borrow)
	return difference, borrow
}

// times returns a for a bit of 1, and zero for 0.
func (a Uint) times(bit uint64) Uint { return Uint{a.Hi & -bit, a.Lo & -bit} }

// shift returns a/2^n, for n below 64.
func (a Uint) shift(n int) Uint { return Uint{a.Hi >> n, a.Lo>>n | a.Hi<<(64-n)} }

// gcd returns the greatest common divisor of a and an odd n.
func gcd(a, n Uint) Uint {
	for a != (Uint{}) {
		if a.Lo == 0 {
			a = Uint{0, a.Hi}
		}
		a = a.shift(bits.TrailingZeros64(a.Lo))
		difference, borrow := a.sub(n)
		if borrow == 1 {
			n = a
			difference, _ = Uint{}.sub(difference)
		}
		a = difference
	}
	return n
}
