// Package nat is arithmetic on secret natural numbers, held as little-endian words.
// No branch or address in it depends on a word's value, unless a comment says so.
package nat

import (
	"math/big"
	"math/bits"
)

const wordBits = bits.UintSize

// ZeroMask returns all ones if x is zero, and otherwise zero.
func ZeroMask(x big.Word) big.Word {
	_, borrow := bits.Sub(uint(x), 1, 0)
	return -big.Word(borrow)
}

// addMulGo is AddMul without assembly.
func addMulGo(z, x []big.Word, y big.Word) big.Word {
	var carry uint
	// Four products at a time let the compiler keep each carry chain in the flags.
	for len(x) >= 4 && len(z) >= 4 {
		h0, l0 := bits.Mul(uint(x[0]), uint(y))
		h1, l1 := bits.Mul(uint(x[1]), uint(y))
		h2, l2 := bits.Mul(uint(x[2]), uint(y))
		h3, l3 := bits.Mul(uint(x[3]), uint(y))
		l0, c := bits.Add(l0, uint(z[0]), 0)
		l1, c = bits.Add(l1, uint(z[1]), c)
		l2, c = bits.Add(l2, uint(z[2]), c)
		l3, c = bits.Add(l3, uint(z[3]), c)
		h3, _ = bits.Add(h3, 0, c)
		l0, c = bits.Add(l0, carry, 0)
		l1, c = bits.Add(l1, h0, c)
		l2, c = bits.Add(l2, h1, c)
		l3, c = bits.Add(l3, h2, c)
		carry, _ = bits.Add(h3, 0, c)
		z[0], z[1], z[2], z[3] = big.Word(l0), big.Word(l1), big.Word(l2), big.Word(l3)
		x, z = x[4:], z[4:]
	}
	for i, w := range x {
		hi, lo := bits.Mul(uint(w), uint(y))
		lo, c := bits.Add(lo, uint(z[i]), 0)
		hi, _ = bits.Add(hi, 0, c)
		lo, c = bits.Add(lo, carry, 0)
		carry, _ = bits.Add(hi, 0, c)
		z[i] = big.Word(lo)
	}
	return big.Word(carry)
}

// SubMasked sets z to x - (y & mask) and returns the borrow.
func SubMasked(z, x, y []big.Word, mask big.Word) big.Word {
	var difference, borrow uint
	for i := range z {
		difference, borrow = bits.Sub(uint(x[i]), uint(y[i]&mask), borrow)
		z[i] = big.Word(difference)
	}
	return big.Word(borrow)
}

// Assign copies x to z if mask is all ones, and does nothing if it is zero.
func Assign(z, x []big.Word, mask big.Word) {
	for i, w := range x[:len(z)] {
		z[i] ^= (z[i] ^ w) & mask
	}
}

// Select sets z to one of the numbers of its length in a table, and reads them all.
func Select(z, table []big.Word, index big.Word) {
	size, at := len(z), 0
	// Four words at a time stay in registers while the entries pass.
	for ; at+4 <= size; at += 4 {
		var z0, z1, z2, z3 big.Word
		for i, entry := index, at; entry < len(table); i, entry = i-1, entry+size {
			x, mask := table[entry:entry+4], ZeroMask(i)
			z0 |= x[0] & mask
			z1 |= x[1] & mask
			z2 |= x[2] & mask
			z3 |= x[3] & mask
		}
		z[at], z[at+1], z[at+2], z[at+3] = z0, z1, z2, z3
	}
	for i := 0; at < size && i*size < len(table); i++ {
		Assign(z[at:], table[i*size+at:], ZeroMask(index^big.Word(i)))
	}
}

// BitsAt returns n bits of x, fewer than a word has, from position at upwards.
// Bits past the end of x are zero.
func BitsAt(x []big.Word, at, n int) big.Word {
	i, shift := at/wordBits, uint(at%wordBits)
	var w big.Word
	if i < len(x) {
		w = x[i] >> shift
	}
	if i+1 < len(x) {
		w |= x[i+1] << (wordBits - shift)
	}
	return w & (1<<n - 1)
}
