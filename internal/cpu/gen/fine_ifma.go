package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// IFMA's fine product is scanned by columns of eight limbs. Column j sums, for each i,
// a tile: limb s of x's vector i, in every lane, times y's vector j-i moved up by
// s lanes. Columns depend on each other only for carries, and their limbs are exact.
//
// A lane takes at most two terms below 2^52 for each limb of x, and two more, so
// 64 bits suffice below 2047 limbs.
type fineIFMA struct{}

const (
	lanes       = 8
	vectorBytes = 8 * lanes
)

// fineProduct is the state that passes from column to column. Positions are offsets in bytes.
type fineProduct struct {
	z, at, size Register
	mask        VecVirtual
	// The top lanes of high and carry, and the bit in ripple, belong to the next column.
	high, carry VecVirtual
	ripple      Register
}

// fineColumn holds the sums of the products' low and high halves, each in two
// parts so that a multiplication seldom waits for the one before.
type fineColumn struct{ low, high []VecVirtual }

func newFineProduct(result string) fineProduct {
	p := fineProduct{z: argument(result), at: GP64(), size: scaled(argument("vectors"), vectorBytes), ripple: GP64()}
	p.mask, p.high, p.carry = ifma.splat(1<<limbBits-1), ifma.zero(), ifma.zero()
	XORQ(p.at, p.at)
	XORQ(p.ripple, p.ripple)
	return p
}

func newFineColumn() fineColumn { return fineColumn{ifma.zeros(2), ifma.zeros(2)} }

// tile adds the products of the first limbs of the vector at a with the vector
// at b. The last len(masks) of those limbs count only in the lanes of their mask.
func (c fineColumn) tile(a, b Register, limbs int, masks []OpmaskVirtual) {
	upper, lower := ifma.loaded(ifma.vector(b, 0)), ifma.loaded(ifma.vector(b, -1))
	for s := range limbs {
		limb, moved := ZMM(), upper
		VPBROADCASTQ(Mem{Base: a, Disp: 8 * s}, limb)
		if s > 0 {
			moved = ZMM()
			VALIGNQ(U8(lanes-s), lower, upper, moved)
		}
		i := s - limbs + len(masks)
		if i >= 0 {
			VPMADD52LUQ(limb, moved, masks[i], c.low[s%2])
			VPMADD52HUQ(limb, moved, masks[i], c.high[s%2])
		} else {
			VPMADD52LUQ(limb, moved, c.low[s%2])
			VPMADD52HUQ(limb, moved, c.high[s%2])
		}
	}
}

// tiles adds whole tiles, stepping a up and b down, while a is below end.
func (c fineColumn) tiles(name string, a, b, end Register) {
	while(name, a, end, func() {
		c.tile(a, b, lanes, nil)
		ADDQ(U8(vectorBytes), a)
		SUBQ(U8(vectorBytes), b)
	})
}

func (c fineColumn) totals() (low, high VecVirtual) {
	VPADDQ(c.low[1], c.low[0], c.low[0])
	VPADDQ(c.high[1], c.high[0], c.high[0])
	return c.low[0], c.high[0]
}

// column returns the sums of the current column of x·y.
func (p fineProduct) column(name string, x, y Register) (low, high VecVirtual) {
	c := newFineColumn()
	i, k := span(p.at, p.size)
	// The last tile is that of vector min(j, vectors-1) of x.
	end := duplicate(p.at)
	INCQ(end)
	CMPQ(end, p.size)
	CMOVQGT(p.size, end)
	c.tiles(name, sum(x, i), sum(y, k), sum(x, end))
	return c.totals()
}

// addMovedUp adds v to total one lane up, with the top lane of last below it. v becomes last.
func addMovedUp(total, v, last VecVirtual) {
	VALIGNQ(U8(lanes-1), last, v, last)
	VPADDQ(last, total, total)
	VMOVDQA64(v, last)
}

// store resolves a column's carries, stores its limbs and moves to the next column.
func (p fineProduct) store(total, high VecVirtual) {
	addMovedUp(total, high, p.high)
	carry := ZMM()
	VPSRLQ(U8(limbBits), total, carry)
	VPANDQ(p.mask, total, total)
	addMovedUp(total, carry, p.carry)

	// Now a lane is below 2^52 + 2^12. It makes a carry of one if it is above the
	// mask, and passes one on if it equals it. An addition of those two sets of
	// lanes, as bits, runs the whole chain in constant time.
	k, makes, passes := K(), GP64(), GP64()
	VPCMPGTQ(p.mask, total, k)
	KMOVW(k, makes.As32())
	VPCMPEQQ(p.mask, total, k)
	KMOVW(k, passes.As32())
	ADDQ(passes, p.ripple)
	LEAQ(Mem{Base: p.ripple, Index: makes, Scale: 2}, p.ripple)
	XORQ(p.ripple, passes)
	SHRQ(U8(lanes), p.ripple)
	KMOVW(passes.As32(), k)
	VPSUBQ(p.mask, total, k, total) // adds one, modulo 2^52
	VPANDQ(p.mask, total, total)

	VMOVDQU64(total, ifma.vector(p.z, 0))
	ADDQ(U8(vectorBytes), p.z)
	ADDQ(U8(vectorBytes), p.at)
}

func (fineIFMA) mul() {
	p, x, y := newFineProduct("t"), argument("x"), argument("y")
	while("column", p.at, sum(p.size, p.size), func() { p.store(p.column("tile", x, y)) })
}

func (fineIFMA) low() {
	p, x, y := newFineProduct("z"), argument("x"), argument("y")
	while("column", p.at, p.size, func() { p.store(p.column("tile", x, y)) })
}

func (fineIFMA) high() {
	p, t, x, y := newFineProduct("z"), argument("t"), argument("x"), argument("y")
	column := func(name string) (total, high VecVirtual) {
		total, high = p.column(name, x, y)
		VPADDQ(Mem{Base: t, Index: p.at, Scale: 1}, total, total)
		return total, high
	}

	// The columns that are left out would carry less than 2^52 into the top limb of
	// the lower half, and make it a multiple of 2^52. Rounding up does the same.
	LEAQ(ifma.vector(p.size, -1), p.at)
	total, high := column("below")
	addMovedUp(total, high, p.high)
	VPADDQ(p.mask, total, total)
	VPSRLQ(U8(limbBits), total, p.carry)
	MOVQ(p.size, p.at)

	while("column", p.at, sum(p.size, p.size), func() { p.store(column("tile")) })
}

// sqr doubles the products of limbs u < v. In a tile of vectors i and k, limb
// s meets lane l with v - u = 8(k-i) + l - 2s, so only tiles with k-i < 2 need masks.
func (fineIFMA) sqr() {
	p, x := newFineProduct("t"), argument("x")
	above := []OpmaskVirtual{opmask(0xfe), opmask(0xf8), opmask(0xe0), opmask(0x80)}
	evenLanes, diagonal := opmask(0x55), duplicate(x)
	while("column", p.at, sum(p.size, p.size), func() {
		c := newFineColumn()
		i, k := span(p.at, p.size)
		a, b, end := sum(x, i), sum(x, k), duplicate(p.at)
		SHRQ(U8(1), end)
		ANDQ(I8(-vectorBytes), end)
		c.tiles("tile", a, b, sum(x, end))
		CMPQ(a, b)
		JEQ(LabelRef("even"))
		c.tile(a, b, lanes, above)
		JMP(LabelRef("double"))
		Label("even")
		c.tile(a, b, lanes/2, above)

		Label("double")
		low, high := c.totals()
		VPADDQ(low, low, low)
		VPADDQ(high, high, high)
		limbs := ZMM()
		VMOVDQU(Mem{Base: diagonal}, limbs.AsY())
		VPEXPANDQ_Z(limbs, evenLanes, limbs)
		VPMADD52LUQ(limbs, limbs, low)
		VPMADD52HUQ(limbs, limbs, high)
		ADDQ(U8(vectorBytes/2), diagonal)
		p.store(low, high)
	})
}
