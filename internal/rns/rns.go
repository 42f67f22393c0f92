// Package rns builds the tables of the Tensor strategy's residue number system.
// kernels/rns.cuh defines the representation and kernels/tensor.cu the arithmetic.
//
// Write S for 2^32, and t for S/MA modulo a prime of B.
//
// By the Chinese remainder theorem, byte b of a residue u modulo p contributes
// the weight (c·256^b·p/M mod p)·M/p to a number congruent to c·u. A matrix has a
// row for each such byte, and holds its weight modulo each prime of the other base.
//
// The first matrix takes u = xy/S in A to q = -xy/N, so c is -S/N. B holds x·t
// and wants (xy + qN)·t²/S, so its entries are the weights times N·t².
// The second takes r·t in B back to r, so c is 1/t. The kernel's reduction divides
// by S, so its entries are the weights times S.
//
// Tables that are not folded leave -1/N and N to the kernel, which spends one
// more reduction on each: S then stands in the place of both.
package rns

import (
	"encoding/binary"
	"math/big"
	"slices"
)

// System is the tables for one pair of bases, as the kernels read them.
type System struct {
	// Tables holds the primes, the two matrices, the residues of 1, and then what
	// convert.cu alone reads.
	Tables []byte
	// Units and Radix are the offsets in Tables of convert.cu's arguments of those names.
	Units, Radix int
}

// Folded returns the system of 2k primes for one odd modulus of up to `bits` bits.
func Folded(k, bits int, n *big.Int) *System {
	var primes []prime
	for _, p := range candidates() {
		if p.of(n) != 0 {
			primes = append(primes, p)
		}
		if len(primes) == 2*k {
			break
		}
	}
	return build(bits, newBase(primes[:k]), newBase(primes[k:]), func(p prime) uint64 { return p.of(n) }, func(p prime) uint64 {
		return p.negate(p.mul(p.word(), p.inverse(p.of(n))))
	})
}

// General returns a system of 2k primes for every odd modulus of up to `bits` bits
// that no prime of its base A divides. Each attempt has another base A, disjoint
// from the rest, so a modulus fails no more attempts than it has such factors.
func General(k, bits, attempt int) *System {
	primes := candidates()[attempt*k:]
	return build(bits, newBase(primes[:k]), newBase(primes[k:2*k]), prime.word, prime.word)
}

// build takes the factors that stand for N in B, and for -S/N in A.
func build(bits int, a, b base, modulus, quotient func(prime) uint64) *System {
	k := len(a.primes)
	t := func(p prime) uint64 { return p.mul(p.word(), p.inverse(p.of(a.product))) }
	unit := func(p prime) uint64 { return p.pow(p.word(), uint64(bits/32+1)) }
	one := make([]uint32, 16*pairs(k))
	var primes, units []uint32
	for i, p := range slices.Concat(a.primes, b.primes) {
		residueOfOne := uint64(1)
		if i >= k {
			residueOfOne = t(p)
		}
		one[residueWord(i/k, i%k, k)] = uint32(residueOfOne)
		wrap := p.negate(p.mul(p.of(b.product), p.word()))
		primes = append(primes, uint32(p), p.negatedInverse(), uint32(wrap), uint32(p.mul(unit(p), residueOfOne)))
		units = append(units, uint32(unit(p)))
	}

	first, _ := extension(a, b, 0, quotient, func(q prime) uint64 { return q.mul(modulus(q), t(q), t(q)) })
	second, digits := extension(b, a, 4, func(p prime) uint64 { return p.inverse(t(p)) }, prime.word)
	for row, digit := range digits {
		for lane := range 4 {
			second.set(row, k+lane, digit<<30/uint64(b.primes[row/4]))
		}
	}

	s := &System{Tables: slices.Concat(bytesOf(primes), first.bytes, second.bytes, bytesOf(one))}
	s.Units, s.Tables = len(s.Tables), append(s.Tables, bytesOf(units)...)
	s.Radix, s.Tables = len(s.Tables), append(s.Tables, bytesOf(radix(a))...)
	return s
}

// extension returns the matrix from one base to another, with spare columns at
// its end, and each row's weight as a multiple of M/p.
func extension(from, to base, spare int, c, scale func(prime) uint64) (matrix, []uint64) {
	var digits []uint64
	for i, p := range from.primes {
		digit := p.mul(c(p), from.inverses[i])
		for b := range 4 {
			digits = append(digits, p.mul(digit, 1<<(8*b)))
		}
	}
	m := newMatrix(len(from.primes), len(to.primes)+spare)
	for column, q := range to.primes {
		cofactors := from.cofactorsMod(q, scale(q))
		for row, digit := range digits {
			m.set(row, column, digit*cofactors[row/4]%uint64(q))
		}
	}
	return m, digits
}

// matrix lies as ptx::describeMatrix says, with a column for each byte of an entry.
// Four entries of a row make two tiles: bytes 0 and 1 of each, then bytes 2 and 3.
type matrix struct {
	bytes     []byte
	tileBytes int
}

func newMatrix(k, entries int) matrix {
	tileBytes := 256 * pairs(k)
	return matrix{make([]byte, entries/2*tileBytes), tileBytes}
}

func (m matrix) set(row, entry int, value uint64) {
	for b := range 4 {
		tile, column := entry/4*2+b/2, entry%4*2+b%2
		m.bytes[tile*m.tileBytes+row/16*128+column*16+row%16] = byte(value >> (8 * b))
	}
}

// radix returns the words of convert.cu's Radix.
func radix(a base) []uint32 {
	k := len(a.primes)
	words := slices.Concat(wordsOf(a.product, k), wordsOf(new(big.Int).Mul(a.product, a.product), 2*k), make([]uint32, k+k*k))
	for i, p := range a.primes {
		words[3*k+i] = uint32(p.mul(a.inverses[i], p.word()))
		for at, word := range wordsOf(a.cofactors[i], k) {
			words[(4+at)*k+i] = word
		}
	}
	return words
}

// SlotWords returns how many words a value takes up in a system of 2k primes.
func SlotWords(k int) int { return 16 * pairs(k) }

func pairs(k int) int { return (k + 7) / 8 }

func residueWord(base, i, k int) int { return 8*(base*pairs(k)+i/8) + 2*(i%4) + i/4%2 }

func wordsOf(n *big.Int, count int) []uint32 {
	bigEndian, words := n.FillBytes(make([]byte, 4*count)), make([]uint32, count)
	for i := range words {
		words[i] = binary.BigEndian.Uint32(bigEndian[4*(count-1-i):])
	}
	return words
}

func bytesOf(words []uint32) []byte {
	bytes := make([]byte, 0, 4*len(words))
	for _, word := range words {
		bytes = binary.LittleEndian.AppendUint32(bytes, word)
	}
	return bytes
}
