package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A coarse product is scanned by columns of tiles. A tile is the product of two
// blocks of five limbs: 50 multiplications for 10 loads, into 10 accumulators.
// Column c sums the tiles of blocks i and c-i, of x·y and of q·N. The lower half
// of the columns yields the blocks of q, and the upper half those of the result.
//
// An accumulator takes at most four terms below 2^52 for each limb of N, and a
// carry, so 64 bits suffice below 1024 limbs.

// coarseColumn is the state of one column. Positions are offsets in bytes.
type coarseColumn struct {
	acc []VecVirtual
	// The tiles pair the blocks from low up to high with those from high down to low.
	low, high Register
}

// tile adds the product of the blocks at a and b, then steps a up and b down.
func (c coarseColumn) tile(a, b Register) {
	right := loadedBlock(b)
	for i := range blockVectors {
		left := loaded(vector(a, i))
		for j, r := range right {
			VPMADD52LUQ(left, r, c.acc[i+j])
		}
		for j, r := range right {
			VPMADD52HUQ(left, r, c.acc[i+j+1])
		}
	}
	ADDQ(U32(blockBytes), a)
	SUBQ(U32(blockBytes), b)
}

func coarseMul() {
	function("coarseMul", "(z, x, y, n, negInverse, q *[8]uint64, blocks int)",
		"coarseMul sets z to x·y/R modulo n in each lane. q is scratch space as long as n.")
	coarseMontgomery(func(c coarseColumn) {
		x := argument("x")
		a, b, end := sum(x, c.low), sum(argument("y"), c.high), sum(x, c.high)
		INCQ(end)
		while("product", a, end, func() { c.tile(a, b) })
	})
}

func coarseSqr() {
	function("coarseSqr", "(z, x, n, negInverse, q *[8]uint64, blocks int)", "coarseSqr is coarseMul with y = x.")
	coarseMontgomery(func(c coarseColumn) {
		x := argument("x")
		a, b := sum(x, c.low), sum(x, c.high)
		while("product", a, b, func() { c.tile(a, b) })
		double := func() {
			for _, acc := range c.acc {
				VPADDQ(acc, acc, acc)
			}
		}
		CMPQ(a, b)
		JEQ(LabelRef("diagonal"))
		double()
		JMP(LabelRef("squared"))

		Label("diagonal")
		block := loadedBlock(a)
		for i, left := range block {
			for j := i + 1; j < blockVectors; j++ {
				VPMADD52LUQ(left, block[j], c.acc[i+j])
				VPMADD52HUQ(left, block[j], c.acc[i+j+1])
			}
		}
		double()
		for i, limb := range block {
			VPMADD52LUQ(limb, limb, c.acc[2*i])
			VPMADD52HUQ(limb, limb, c.acc[2*i+1])
		}
		Label("squared")
	})
}

// coarseMontgomery emits the reduction around a product's columns. Block c of z
// is written after the last use of that block of x and y, so z may be either.
func coarseMontgomery(product func(coarseColumn)) {
	n, q, z := argument("n"), argument("q"), argument("z")
	last := scaled(argument("blocks"), blockBytes)
	SUBQ(U32(blockBytes), last)
	mask, negInverse := limbMask(), loaded(vector(argument("negInverse"), 0))
	carried := zeros(blockVectors)
	at := GP64()
	XORQ(at, at)

	// Each column starts from zero and takes in the last one's upper half only at
	// the end, so that its tiles need not wait for that column's serial part.
	Label("column")
	c := coarseColumn{acc: zeros(2 * blockVectors)}
	c.low, c.high = span(at, last)
	product(c)
	a, b := sum(q, c.low), sum(n, c.high)
	end := sum(n, c.low)
	CMPQ(at, last)
	JLE(LabelRef("known")) // the block of q that meets the lowest of n is still to be found
	DECQ(end)
	Label("known")
	while("multiple", end, b, func() { c.tile(a, b) })
	for i, v := range carried {
		VPADDQ(v, c.acc[i], c.acc[i])
	}
	CMPQ(at, last)
	JGT(LabelRef("result"))
	cancelBlock(c.acc, a, n, negInverse, mask)
	JMP(LabelRef("next"))

	Label("result")
	storeBlock(z, c.acc, mask)
	ADDQ(U32(blockBytes), z)

	Label("next")
	for i, v := range carried {
		VMOVDQA64(c.acc[blockVectors+i], v)
	}
	ADDQ(U32(blockBytes), at)
	CMPQ(c.low, last)
	JLT(LabelRef("column"))
	storeBlock(z, carried, mask)
	leave()
}

// cancelBlock finds and stores the block of q that clears the lower five
// accumulators, and adds its product with the lowest block of n to the upper five.
func cancelBlock(acc []VecVirtual, q, n Register, negInverse, mask VecVirtual) {
	modulus := loadedBlock(n)
	for i := range blockVectors {
		digit, carry := zero(), ZMM()
		VPMADD52LUQ(acc[i], negInverse, digit)
		VMOVDQU64(digit, vector(q, i))
		// The low half of digit·n[0] would round acc[i] up to a multiple of 2^52.
		VPADDQ(mask, acc[i], carry)
		VPSRLQ(U8(limbBits), carry, carry)
		VPMADD52HUQ(digit, modulus[0], carry)
		for j := 1; j < blockVectors; j++ {
			VPMADD52LUQ(digit, modulus[j], acc[i+j])
		}
		VPADDQ(carry, acc[i+1], acc[i+1])
		for j := 1; j < blockVectors; j++ {
			VPMADD52HUQ(digit, modulus[j], acc[i+j+1])
		}
	}
}

// storeBlock stores five accumulators as limbs, and carries into a sixth if there is one.
func storeBlock(z Register, acc []VecVirtual, mask VecVirtual) {
	for i := range blockVectors {
		v := ZMM()
		if i+1 < len(acc) {
			VPSRLQ(U8(limbBits), acc[i], v)
			VPADDQ(v, acc[i+1], acc[i+1])
		}
		VPANDQ(mask, acc[i], v)
		VMOVDQU64(v, vector(z, i))
	}
}

func coarseReduce() {
	function("coarseReduce", "(z, n *[8]uint64, limbs int)", "coarseReduce subtracts n from the lanes of z that are not below it.")
	mask, size := limbMask(), scaled(argument("limbs"), vectorBytes)
	// subtract returns, in each lane, -1 if z < n & keep and otherwise 0.
	subtract := func(name string, keep VecVirtual, use func(limb VecVirtual, z Register)) VecVirtual {
		z, n, borrow := argument("z"), argument("n"), zero()
		while(name, z, sum(z, size), func() {
			limb, taken := loaded(vector(z, 0)), ZMM()
			VPANDQ(vector(n, 0), keep, taken)
			VPSUBQ(taken, limb, limb)
			VPADDQ(borrow, limb, limb)
			VPSRAQ(U8(limbBits), limb, borrow)
			use(limb, z)
			ADDQ(U8(vectorBytes), z)
			ADDQ(U8(vectorBytes), n)
		})
		return borrow
	}
	keep := subtract("compare", mask, func(VecVirtual, Register) {})
	VPANDNQ(mask, keep, keep)
	subtract("subtract", keep, func(limb VecVirtual, z Register) {
		VPANDQ(mask, limb, limb)
		VMOVDQU64(limb, vector(z, 0))
	})
	leave()
}
