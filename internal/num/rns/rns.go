// Package rns builds the tables of the Tensor strategy's residue number system.
// kernels/rns.cuh defines the representation and kernels/tensor.cu the arithmetic.
//
// Write S for 2^32, s for -1/(S·MB) modulo a prime of A, and t for S/MA modulo a prime of B.
// A holds x·s, and B holds x·t.
//
// By the Chinese remainder theorem, byte b of a residue u modulo p contributes
// the weight (c·256^b·p/M mod p)·M/p to a number congruent to c·u. A matrix has a
// row for each such byte, and holds its weight modulo each prime of the other base.
//
// The first matrix takes u = xy·s²/S in A to q = -xy/N, so c is -S/(N·s²). B
// wants (xy + qN)·t²/S, so its entries are the weights times N·t².
// The second takes r·t in B back to r·s, so c is 1/t. The kernel's reduction divides
// by S, so its entries are the weights times S·s. That is -1/MB, so each MB by
// which the weights' sum exceeds r takes 1 off an entry's sum, and needs no multiplication.
//
// Tables that are not folded leave -1/N and N to the kernel, which spends one
// more reduction on each: S then stands in the place of both.
package rns

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// System is the tables for one pair of bases, as the kernels read them.
type System struct {
	Tables []byte
	// radix is a general system's MA.
	radix *big.Int
}

// Size is the number of primes in each base, and the length of a number.
type Size struct{ K, Bits int }

// Layout places a system's tables, by byte offset. The primes come first, and
// convert.cu alone reads what lies from Radix on: its arguments of these names.
// A general system has no powers of its own.
type Layout struct {
	first, second, one int
	Radix, Powers, End int
}

// Layout returns the layout of every system of this size.
func (s Size) Layout() (l Layout) {
	k := s.K
	l.first = 2 * k * primeBytes
	l.second = l.first + k/2*tileBytes(k)
	l.one = l.second + (k+4)/2*tileBytes(k)
	l.Radix = l.one + 4*SlotWords(k)
	l.Powers = l.Radix + 4*(4+k)*k
	l.End = l.Powers + 2*s.Bits/8
	return l
}

const primeBytes = 16

// Folded returns the system of 2k primes for one odd modulus, of up to `length` bits, that is no secret.
func Folded(k, length int, n *big.Int) *System {
	size := Size{k, length}
	s, words := &System{Tables: make([]byte, size.Layout().End)}, make([]big.Word, size.Bits/bits.UintSize)
	copy(words, n.Bits())
	Fit(s.Tables, size, true, words)
	return s
}

// Fit writes the tables of a system that serves one odd modulus n, of size.Bits
// bits with its leading zeros. No branch or address depends on n, and the
// tables, which give it away, are the only memory that is left to tell of it.
func Fit(tables []byte, size Size, folded bool, n []big.Word) {
	modulus, quotient := prime.word, prime.word
	if folded {
		modulus = func(p prime) uint64 { return p.of(n) }
		quotient = func(p prime) uint64 { return p.negate(p.mul(p.word(), p.inverse(p.of(n)))) }
	}
	primes := coprimes(2*size.K, n)
	defer clear(primes)
	build(tables, size, primes, modulus, quotient)
	writePowers(tables[size.Layout().Powers:], primes[:size.K], n)
}

// General returns a system of 2k primes for every odd modulus of up to `length` bits
// that no prime of its base A divides. Each attempt has another base A, disjoint
// from the rest, so a modulus fails no more attempts than it has such factors.
func General(k, length, attempt int) *System {
	size := Size{k, length}
	primes := candidates()[attempt*k:][:2*k]
	s := &System{make([]byte, size.Layout().End), new(big.Int).SetBits(newBase(primes[:k]).product)}
	build(s.Tables, size, primes, prime.word, prime.word)
	return s
}

// Powers fills the halves of `to` with MA and MA² modulo n, for a general system. It takes variable time.
func (s *System) Powers(to []byte, n []big.Word) {
	clear(to)
	modulus := new(big.Int).SetBits(n)
	power := new(big.Int).Mod(s.radix, modulus)
	putNumber(to, 1, power.Bits())
	putNumber(to[len(to)/2:], 1, power.Mod(power.Mul(power, power), modulus).Bits())
}

// build takes the primes of A and B, and the factors that stand for N in B and for -S/N in A.
func build(tables []byte, size Size, primes []prime, modulus, quotient func(prime) uint64) {
	k, l := size.K, size.Layout()
	clear(tables[:l.End])
	a, b := newBase(primes[:k]), newBase(primes[k:])
	defer a.wipe()
	defer b.wipe()
	t := func(p prime) uint64 { return p.mul(p.word(), p.inverse(p.of(a.product))) }
	unscale := func(p prime) uint64 { return p.negate(p.mul(p.of(b.product), p.word())) } // 1/s
	for i, p := range primes {
		var residueOfOne uint64
		if i < k {
			residueOfOne = p.inverse(unscale(p))
		} else {
			residueOfOne = t(p)
		}
		unit := p.pow(p.word(), uint64(size.Bits/32+1))
		put(tables[i*primeBytes:], uint64(p), uint64(p.negatedInverse()), unit, p.mul(unit, residueOfOne))
		put(tables[l.one+4*residueWord(i/k, i%k, k):], residueOfOne)
	}

	first, second, digits := matrix{tables[l.first:], tileBytes(k)}, matrix{tables[l.second:], tileBytes(k)}, make([]uint64, 4*k)
	defer clear(digits)
	weigh(digits, a, func(p prime) uint64 { return p.mul(quotient(p), p.pow(unscale(p), 2)) })
	first.extend(a, b, digits, func(q prime) uint64 { return q.mul(modulus(q), q.pow(t(q), 2)) })
	weigh(digits, b, func(p prime) uint64 { return p.inverse(t(p)) })
	second.extend(b, a, digits, func(q prime) uint64 { return q.negate(q.inverse(q.of(b.product))) })
	second.countWraps(b, digits)
	writeRadix(tables[l.Radix:], a, unscale)
}

// weigh sets each row's digit to its weight, as a multiple of M/p.
func weigh(digits []uint64, from base, c func(prime) uint64) {
	for i, p := range from.primes {
		digit := p.mul(c(p), from.inverses[i])
		for b := range 4 {
			digits[4*i+b] = p.mul(digit, 1<<(8*b))
		}
	}
}

// extend fills in the matrix from one base to another.
func (m matrix) extend(from, to base, digits []uint64, scale func(prime) uint64) {
	cofactors := make([]uint64, len(from.primes))
	defer clear(cofactors)
	for column, q := range to.primes {
		from.cofactorsMod(cofactors, q, scale(q))
		for row, digit := range digits {
			m.set(row, column, q.mul(digit, cofactors[row/4]))
		}
	}
}

// countWraps fills the four spare columns with each weight as a 30-bit fraction of M.
func (m matrix) countWraps(from base, digits []uint64) {
	for row, digit := range digits {
		fraction := quotient(digit, uint64(from.primes[row/4]), 30)
		for lane := range 4 {
			m.set(row, len(from.primes)+lane, fraction)
		}
	}
}

// matrix lies as ptx::describeMatrix says, with a column for each byte of an entry.
// Four entries of a row make two tiles: bytes 0 and 1 of each, then bytes 2 and 3.
type matrix struct {
	bytes     []byte
	tileBytes int
}

func tileBytes(k int) int { return 256 * pairs(k) }

func (m matrix) set(row, entry int, value uint64) {
	at := entry/4*2*m.tileBytes + row/16*128 + entry%4*32 + row%16
	m.bytes[at], m.bytes[at+16] = byte(value), byte(value>>8)
	at += m.tileBytes
	m.bytes[at], m.bytes[at+16] = byte(value>>16), byte(value>>24)
}

// writeRadix writes convert.cu's Radix. `unscale` gives what turns a residue into the value's own.
func writeRadix(to []byte, a base, unscale func(prime) uint64) {
	k, squared := len(a.primes), make([]big.Word, 2*len(a.product))
	defer clear(squared)
	copy(squared, a.product)
	for _, p := range a.primes {
		p.multiply(squared)
	}
	putNumber(to, 1, a.product)
	putNumber(to[4*k:], 1, squared)
	for i, p := range a.primes {
		put(to[4*(3*k+i):], p.mul(p.mul(a.inverses[i], unscale(p)), p.word()))
		putNumber(to[4*(4*k+i):], k, a.cofactors[i])
	}
}

// writePowers writes numbers as wide as n that are congruent to MA and MA².
// They may be far above a short n, which an exponentiation alone can bear.
func writePowers(to []byte, a []prime, n []big.Word) {
	divisor, rest, power := nat.NewDivisor(len(n)), make([]big.Word, len(n)), make([]big.Word, len(n)+32*len(a)/bits.UintSize)
	defer divisor.Wipe()
	defer clear(rest)
	defer clear(power)
	divisor.Set(n)
	rest[0] = 1
	for i := range 2 {
		clear(power[copy(power, rest):])
		for _, p := range a {
			p.multiply(power)
		}
		divisor.Reduce(rest, power)
		putNumber(to[i*len(n)*bits.UintSize/8:], 1, rest)
	}
}

// SlotWords returns how many words a value takes up in a system of 2k primes.
func SlotWords(k int) int { return 16 * pairs(k) }

func pairs(k int) int { return (k + 7) / 8 }

func residueWord(base, i, k int) int { return 8*(base*pairs(k)+i/8) + 2*(i%4) + i/4%2 }

// put writes the low 32 bits of each value.
func put(to []byte, values ...uint64) {
	for i, value := range values {
		binary.LittleEndian.PutUint32(to[4*i:], uint32(value))
	}
}

// putNumber writes n in words of 32 bits, `stride` of them apart.
func putNumber(to []byte, stride int, n []big.Word) {
	for i := range len(n) * bits.UintSize / 32 {
		binary.LittleEndian.PutUint32(to[4*stride*i:], word32(n, i))
	}
}
