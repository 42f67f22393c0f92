package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A coarse product is scanned by columns of tiles. A tile is the product of two
// blocks of five limbs: 25 products for 10 loads, into accumulators in registers.
// Column c sums the tiles of blocks i and c-i, of x·y and of q·N. The lower half
// of the columns yields the blocks of q, and the upper half those of the result.
//
// Package simd chooses limbs for which no accumulator overflows.

// coarse returns what emits the routines that have an item in each lane.
func coarse(s *instructionSet) func() {
	return func() {
		s.mul()
		s.sqr()
		s.cross()
		s.crossSqr()
		s.reduce()
		s.scan()
		s.pick()
		s.add()
		s.sub()
	}
}

// reduction ends the arguments of every Montgomery product. If the top block of every
// number is short, shortAt is its offset in bytes, and otherwise -1.
const reduction = "n, q, constants *uint64, blocks, shortAt int)"

// coarseColumn is the state of one column. Positions are offsets in bytes.
type coarseColumn struct {
	*instructionSet
	acc []VecVirtual
	// The tiles pair the blocks from low up to high with those from high down to low.
	low, high Register
}

// tiles adds tiles while `from` is below `to`, one of which is a or b. Block b starts at c.high.
func (c coarseColumn) tiles(name string, a, b, from, to Register) {
	CMPQ(c.high, argument("shortAt"))
	JNE(LabelRef(name + "_whole"))
	CMPQ(from, to)
	JGE(LabelRef(name + "_whole"))
	c.tile(a, b, shortVectors)
	Label(name + "_whole")
	while(name, from, to, func() { c.tile(a, b, blockVectors) })
}

// tile adds the product of the block at a and the first limbs of that at b, then steps a up and b down.
func (c coarseColumn) tile(a, b Register, limbs int) {
	right := c.loadedRow(b, limbs)
	for i := range blockVectors {
		c.addRow(c.acc[i:], c.loaded(c.vector(a, i)), right)
	}
	ADDQ(U32(c.blockBytes()), a)
	SUBQ(U32(c.blockBytes()), b)
}

// product adds the column's tiles of two arguments.
func (c coarseColumn) product(x, y string) {
	left := argument(x)
	a, b, end := sum(left, c.low), sum(argument(y), c.high), sum(left, c.high)
	INCQ(end)
	c.tiles("product_"+x, a, b, a, end)
}

func (c coarseColumn) double() {
	for _, acc := range c.acc {
		VPADDQ(acc, acc, acc)
	}
}

// addLastMultiple adds the block of q that the column is about to replace, if there is one.
func (c coarseColumn) addLastMultiple() {
	TESTQ(c.low, c.low)
	JNZ(LabelRef("added"))
	block := sum(argument("q"), c.high)
	for i, acc := range c.acc[:blockVectors] {
		VPADDQ(c.vector(block, i), acc, acc)
	}
	Label("added")
}

func (s *instructionSet) mul() {
	s.function("mul", "(z, x, y, "+reduction, "sets z to (x·y + q·n)/R in each lane, and q to the number that makes that whole.")
	s.montgomery(func(c coarseColumn) { c.product("x", "y") })
}

func (s *instructionSet) sqr() {
	s.function("sqr", "(z, x, "+reduction, "is mul"+s.name+" with y = x.")
	s.montgomery(func(c coarseColumn) {
		x := argument("x")
		a, b := sum(x, c.low), sum(x, c.high)
		c.tiles("product", a, b, a, b)
		CMPQ(a, b)
		JEQ(LabelRef("diagonal"))
		c.double()
		JMP(LabelRef("squared"))

		Label("diagonal")
		block := s.loadedRow(a, blockVectors)
		for i, limb := range block {
			s.addRow(c.acc[2*i+1:], limb, block[i+1:])
		}
		c.double()
		for i, limb := range block {
			s.addRow(c.acc[2*i:], limb, block[i:i+1])
		}
		Label("squared")
	})
}

func (s *instructionSet) cross() {
	s.function("cross", "(z, a, b, c, d, "+reduction, "is mul"+s.name+" with a·b + c·d + q in place of x·y.")
	s.montgomery(func(c coarseColumn) {
		c.product("a", "b")
		c.product("c", "d")
		c.addLastMultiple()
	})
}

func (s *instructionSet) crossSqr() {
	s.function("crossSqr", "(z, x, y, "+reduction, "is mul"+s.name+" with 2·x·y + q in place of x·y.")
	s.montgomery(func(c coarseColumn) {
		c.product("x", "y")
		c.double()
		c.addLastMultiple()
	})
}

// montgomery emits the reduction around a product's columns. Block c of z is
// written after the last use of that block of the factors, so z may be one of them.
func (s *instructionSet) montgomery(product func(coarseColumn)) {
	n, q, z := argument("n"), argument("q"), argument("z")
	last := scaled(argument("blocks"), s.blockBytes())
	SUBQ(U32(s.blockBytes()), last)
	k := s.constants()
	carried := make([]Op, s.tileSums()-blockVectors)
	for i := range carried {
		carried[i] = s.place(k.scratch(i))
		s.move(s.zero(), carried[i])
	}
	at := GP64()
	XORQ(at, at)

	// Each column starts from zero and takes in the last one's upper half only at
	// the end, so that its tiles need not wait for that column's serial part.
	Label("column")
	c := coarseColumn{instructionSet: s, acc: s.zeros(s.tileSums())}
	c.low, c.high = span(at, last)
	product(c)
	a, b := sum(q, c.low), sum(n, c.high)
	end := sum(n, c.low)
	CMPQ(at, last)
	JLE(LabelRef("known")) // the block of q that meets the lowest of n is still to be found
	DECQ(end)
	Label("known")
	c.tiles("multiple", a, b, end, b)
	for i, v := range carried {
		VPADDQ(v, c.acc[i], c.acc[i])
	}
	CMPQ(at, last)
	JGT(LabelRef("result"))
	for i := range blockVectors {
		s.move(s.cancel(c.acc[i:], n, k), s.vector(a, i))
	}
	JMP(LabelRef("next"))

	Label("result")
	s.storeBlock(z, c.acc, k)
	ADDQ(U32(s.blockBytes()), z)

	Label("next")
	for i, v := range carried {
		s.move(c.acc[blockVectors+i], v)
	}
	ADDQ(U32(s.blockBytes()), at)
	CMPQ(c.low, last)
	JLT(LabelRef("column"))
	top := append(c.acc[blockVectors:], s.zeros(blockVectors-len(carried))...)
	s.storeBlock(z, top, k)
	leave()
}

// storeBlock stores five accumulators as limbs, and carries into a sixth if there is one.
func (s *instructionSet) storeBlock(z Register, acc []VecVirtual, k constants) {
	for i := range blockVectors {
		v := s.register()
		if i+1 < len(acc) {
			s.carry(acc[i], v, k)
			VPADDQ(v, acc[i+1], acc[i+1])
		}
		s.and(k.mask, acc[i], v)
		s.move(v, s.vector(z, i))
	}
}

func (s *instructionSet) reduce() {
	s.function("reduce", "(z, n, mask *uint64, limbs int)", "subtracts n from the lanes of z that are not below it.")
	mask := s.loaded(s.vector(argument("mask"), 0))
	size := scaled(argument("limbs"), s.vectorBytes())
	// subtract returns, in each lane, 1 if z < n & keep and otherwise 0.
	subtract := func(name string, keep VecVirtual, use func(limb VecVirtual, z Register)) VecVirtual {
		z, n, borrow := argument("z"), argument("n"), s.zero()
		while(name, z, sum(z, size), func() {
			limb, taken := s.loaded(s.vector(z, 0)), s.register()
			s.and(s.vector(n, 0), keep, taken)
			VPSUBQ(taken, limb, limb)
			VPSUBQ(borrow, limb, limb)
			VPSRLQ(U8(63), limb, borrow)
			use(limb, z)
			ADDQ(U8(s.vectorBytes()), z)
			ADDQ(U8(s.vectorBytes()), n)
		})
		return borrow
	}
	keep := subtract("compare", mask, func(VecVirtual, Register) {})
	VPADDQ(mask, keep, keep) // a borrow clears every bit of a limb
	subtract("subtract", keep, func(limb VecVirtual, z Register) {
		s.and(mask, limb, limb)
		s.move(limb, s.vector(z, 0))
	})
	leave()
}
