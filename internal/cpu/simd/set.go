package simd

import (
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/round"
)

const (
	// blockVectors is how many vectors the coarse routines and scan take at a time.
	blockVectors = 5
	shortVectors = 2
	// spareBits is by how much R is at least longer than a modulus.
	spareBits = 4
)

// An InstructionSet is a kind of vector, with the routines for it.
type InstructionSet struct {
	Name  string
	Lanes int
	// limbBits returns the longest limb of which an accumulator can sum so many products.
	limbBits func(products int) int
	// The fine routines take a multiple of fineVectors, and need the top fineZeros limbs of a factor to be zero.
	fineVectors, fineZeros int
	// routines is nil if the processor or the build lacks the instructions.
	*routines
}

// The instruction sets.
var (
	// IFMA adds each half of a product to an accumulator, which so has room for 2047
	// products. The longest modulus has 1270 to a column, and as a pair 960.
	IFMA = &InstructionSet{
		Name: "AVX-512 IFMA", Lanes: 8, routines: ifmaRoutines(),
		limbBits:    func(int) int { return 52 },
		fineVectors: 1,
	}
	// AVX2 adds whole products. With p of them, each at most (2^b - 1)², and p < 2^(64-2b),
	// there is room for 2^(2b) more, and the carry is below 2^(64-b).
	// A fine machine's limbs may be 2^(64-2b) larger, which fits since its p is a multiple of 40.
	AVX2 = &InstructionSet{
		Name: "AVX2", Lanes: 4, routines: avx2Routines(),
		limbBits:    func(products int) int { return (64 - bits.Len(uint(products))) / 2 },
		fineVectors: blockVectors, fineZeros: 3,
	}
)

// routines are described where they are declared.
type routines struct {
	mul, crossSqr func(z, x, y, n, q, constants *uint64, blocks, shortAt int)
	sqr           func(z, x, n, q, constants *uint64, blocks, shortAt int)
	cross         func(z, a, b, c, d, n, q, constants *uint64, blocks, shortAt int)
	reduce        func(z, n, mask *uint64, limbs int)
	scan          func(z, table, digits *uint64, blocks, stride, entries int)
	pick          func(z, table, digits *uint64, vectors int)
	add           func(z, x, y, constants *uint64, limbs int)
	sub           func(z, x, y, offset, constants *uint64, limbs int)

	fineMul, fineLow func(z, x, y *uint64, vectors, limbBits int)
	fineSqr          func(t, x *uint64, vectors, limbBits int)
	fineHigh         func(z, t, x, y *uint64, vectors, limbBits int)
}

// Available reports whether the set's machines can run.
func (s *InstructionSet) Available() bool { return s.routines != nil }

// A Radix is a machine's R: how many limbs its numbers have, and how long each is.
type Radix struct {
	Limbs, LimbBits int
	// Short says that numbers below 16·2^W leave all but two limbs of the top block
	// zero. The coarse routines then skip most products of the others.
	Short bool
}

// Bits returns the length of R in bits.
func (r Radix) Bits() int { return r.Limbs * r.LimbBits }

// Coarse returns the radix of [InstructionSet.NewCoarse], whose columns sum x·y and q·N.
func (s *InstructionSet) Coarse(modBits int) Radix { return s.radix(modBits, 2, blockVectors, 0) }

// Pairs returns the radix of [InstructionSet.NewPairs], whose columns sum one product more.
func (s *InstructionSet) Pairs(modBits int) Radix { return s.radix(modBits, 3, blockVectors, 0) }

// Fine returns the radix of [InstructionSet.NewFine].
func (s *InstructionSet) Fine(modBits int) Radix {
	return s.radix(modBits, 2, s.fineVectors*s.Lanes, s.fineZeros)
}

// radix takes the longest limbs for which a column's sums fit. Their number is a multiple of `step`, with some zeros on top.
func (s *InstructionSet) radix(modBits, productsPerLimb, step, zeros int) Radix {
	numberBits := batch.Words(modBits)*bits.UintSize + spareBits
	for limbBits := s.limbBits(productsPerLimb * step); ; limbBits-- {
		needed := round.DivUp(numberBits, limbBits) + zeros
		limbs := round.Up(needed, step)
		if limbBits <= s.limbBits(productsPerLimb*limbs) {
			return Radix{Limbs: limbs, LimbBits: limbBits, Short: needed <= limbs-blockVectors+shortVectors}
		}
	}
}
