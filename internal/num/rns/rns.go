// Package rns builds the tables of the Tensor strategy's residue number system.
// kernels/tensor/rns.cuh defines the representation and kernels/tensor/product.cuh the arithmetic.
//
// Write S for 2^32, or for 1 with narrow residues, s for -1/MB modulo a prime of A, and t for S/MA modulo a prime of B.
// A holds x·s, and B holds x·t.
//
// By the Chinese remainder theorem, byte b of a residue u modulo p contributes
// the weight (c·256^b·p/M mod p)·M/p to a number congruent to c·u. A matrix has a
// row for each such byte, and holds its weight modulo each prime of the other base.
//
// The first matrix takes u = xy·s²/S in A to q = -xy/N, so c is -S/(N·s²). B
// wants (xy + qN)·t²/S, so its entries are the weights times N·t².
// The second takes r·t in B back to r·s, so c is 1/t. Its entries are the weights times s,
// so each MB by which the weights' sum exceeds r takes 1 off an entry's sum, and needs no multiplication.
//
// Tables that are not folded leave -1/N and N to the kernel, which spends one
// more reduction on each: S then stands in the place of both.
//
// The system for a square modulus N² is N's own folded one, with one more constant for each prime.
package rns

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// System is the tables for one pair of bases, as the kernels read them.
type System struct {
	Tables []byte
	// radix is a general system's MA.
	radix *big.Int
}

// Folded returns the system for one odd modulus that is no secret. For a Square size, n is its root.
func Folded(size Size, n *big.Int) *System {
	s := &System{Tables: make([]byte, size.Offsets().End)}
	words := make([]big.Word, size.RowBits()/bits.UintSize)
	copy(words, n.Bits())
	Fit(s.Tables, size, true, words)
	if !size.Square {
		// A product needs its powers reduced all the way.
		for power := range slices.Chunk(s.Tables[size.Offsets().Powers:], size.Bits/8) {
			slices.Reverse(power)
			number := new(big.Int).SetBytes(power)
			slices.Reverse(number.Mod(number, n).FillBytes(power))
		}
	}
	return s
}

// Fit writes the tables of a system that serves one odd modulus. n is that, or for a Square size its root, and
// has size.RowBits bits with its leading zeros. A Square size must be folded. No branch or address
// depends on n, and the tables, which give it away, are the only memory that is left to tell of it.
func Fit(tables []byte, size Size, folded bool, n []big.Word) {
	modulus, quotient := prime.word, prime.word
	if folded {
		modulus = func(p prime) uint64 { return p.of(n) }
		quotient = func(p prime) uint64 { return p.negate(p.mul(size.divisor(p), p.inverse(p.of(n)))) }
	}
	primes, l := choosePrimes(size, n), size.Offsets()
	defer clear(primes)
	build(tables, size, primes, modulus, quotient)
	if !size.Square {
		writePowers(tables[l.Powers:], primes[:size.K], n, 1)
		return
	}
	square := make([]big.Word, 2*len(n))
	defer clear(square)
	nat.Sqr(square, n)
	writePowers(tables[l.Powers:], primes[:size.K], square, 2)
	putNumber(tables[l.Root:], n)
}

// General returns a system for every odd modulus of its size that no prime of its base A divides. n is one of those.
func General(size Size, n *big.Int) *System {
	primes := choosePrimes(size, n.Bits())
	s := &System{make([]byte, size.Offsets().End), new(big.Int).SetBits(newBase(primes[:size.K]).product)}
	build(s.Tables, size, primes, prime.word, prime.word)
	return s
}

// Powers fills the halves of `to` with MA and MA² modulo n, for a general system. It takes variable time.
func (s *System) Powers(to []byte, n []big.Word) {
	clear(to)
	modulus := new(big.Int).SetBits(n)
	power := new(big.Int).Mod(s.radix, modulus)
	putNumber(to, power.Bits())
	putNumber(to[len(to)/2:], power.Mod(power.Mul(power, power), modulus).Bits())
}

// divisor returns S modulo p, by which the kernel's reductions divide.
func (s Size) divisor(p prime) uint64 {
	if s.Narrow {
		return 1
	}
	return p.word()
}

// build takes the primes of A and B, and the factors that stand for N in B and for -S/N in A.
func build(tables []byte, size Size, primes []prime, modulus, quotient func(prime) uint64) {
	k, l := size.K, size.Offsets()
	clear(tables[:l.End])
	a, b := newBase(primes[:k]), newBase(primes[k:])
	defer a.wipe()
	defer b.wipe()
	t := func(p prime) uint64 { return p.mul(size.divisor(p), p.inverse(p.of(a.product))) }
	unscale := func(p prime) uint64 { return p.negate(p.of(b.product)) } // 1/s
	for i, p := range primes {
		var residueOfOne uint64
		if i < k {
			residueOfOne = p.inverse(unscale(p))
		} else {
			residueOfOne = t(p)
		}
		unit := p.pow(p.word(), uint64(size.Bits/32+1))
		third := unit // kernels/tensor/rns.cuh's Prime has one of three things here
		if size.Square && i < k {
			third = quotient(p)
		} else if size.Square {
			third = p.negate(quotient(p))
		}
		put(tables[i*primeBytes:], p.value, uint64(p.negatedInverse()), third, p.mul(unit, residueOfOne))
		size.putResidue(tables[l.one:], i/k, i%k, residueOfOne)
	}

	first, second := size.matrices(tables[l.matrices:])
	digits := make([]uint64, size.residueBytes()*k)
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
	width := len(digits) / len(from.primes)
	for i, p := range from.primes {
		digit := p.mul(c(p), from.inverses[i])
		for b := range width {
			digits[width*i+b] = p.mul(digit, 1<<(8*b))
		}
	}
}

// extend fills in the matrix from one base to another.
func (m *matrix) extend(from, to base, digits []uint64, scale func(prime) uint64) {
	width, rows := m.residueBytes(), m.rowOffsets()
	cofactors := make([]uint64, len(from.primes))
	defer clear(cofactors)
	for column, q := range to.primes {
		from.cofactorsMod(cofactors, q, scale(q))
		var columns [4]int
		for b := range width {
			columns[b] = m.columnOffset(m.bytePlace(column, b))
		}
		for i, cofactor := range cofactors {
			for at := width * i; at < width*(i+1); at++ {
				row, entry := m.bytes[rows[at]:], q.mul(digits[at], cofactor)
				for _, offset := range columns[:width] {
					row[offset] = byte(entry)
					entry >>= 8
				}
			}
		}
	}
}

// countWraps fills each lane's spare columns with each weight as a 30-bit fraction of M.
func (m *matrix) countWraps(from base, digits []uint64) {
	for at, row := range m.rowOffsets() {
		fraction := quotient(digits[at], from.primes[at/m.residueBytes()].value, 30)
		for spare := range 16 {
			m.bytes[row+m.columnOffset(4*m.words()+spare)] = byte(fraction >> (spare % 4 * 8))
		}
	}
}

// writeRadix writes convert.cu's Radix. `unscale` gives what turns a residue into the value's own.
func writeRadix(to []byte, a base, unscale func(prime) uint64) {
	k := len(a.primes)
	for i, p := range a.primes {
		put(to[4*i:], p.mul(p.mul(a.inverses[i], unscale(p)), p.word()))
		put(to[4*(k+i):], p.reciprocal>>18)
		putNumber(to[4*(2+i)*k:], a.cofactors[i])
	}
	negated := make([]big.Word, len(a.product))
	defer clear(negated)
	nat.SubMasked(negated, negated, a.product, ^big.Word(0))
	putNumber(to[4*(2+k)*k:], negated)
}

// writePowers writes numbers as wide as n that are congruent to MA^e and to its square.
// They may be far above a short n, which an exponentiation alone can bear.
func writePowers(to []byte, a []prime, n []big.Word, e int) {
	divisor, rest := nat.NewDivisor(len(n)), make([]big.Word, len(n))
	power := make([]big.Word, len(n)+e*32*len(a)/bits.UintSize)
	defer divisor.Wipe()
	defer clear(rest)
	defer clear(power)
	divisor.Set(n)
	rest[0] = 1
	for i := range 2 {
		clear(power[copy(power, rest):])
		for range e {
			for _, p := range a {
				p.multiply(power)
			}
		}
		divisor.Reduce(rest, power)
		putNumber(to[i*len(n)*bits.UintSize/8:], rest)
	}
}

// put writes the low 32 bits of each value.
func put(to []byte, values ...uint64) {
	for i, value := range values {
		binary.LittleEndian.PutUint32(to[4*i:], uint32(value))
	}
}

// putNumber writes n in words of 32 bits.
func putNumber(to []byte, n []big.Word) {
	for i := range len(n) * bits.UintSize / 32 {
		binary.LittleEndian.PutUint32(to[4*i:], word32(n, i))
	}
}
