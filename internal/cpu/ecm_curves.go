package cpu

import (
	"context"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/num/ecm"
)

// curveSpareBits makes R at least 64N. A product is below 2N, and the ladder's doubled Z below 4N.
// A subtraction adds 4N, so no factor reaches 6N, and 36N²/R + N is below 2N again.
const curveSpareBits = 6

// curves follows an [ecm.Leg] with a curve in each lane, as kernels/operations/ecm.cu does. Its first registers are the slots.
type curves struct {
	mont.RingMachine
	leg   *ecm.Leg
	words int
	// d is (A + 2)/4 in Montgomery form, and offset is 4N.
	d, offset, zero mont.Reg
	// x and y hold a round's factors.
	x, y pair
}

type pair [2]mont.Reg

func pairOf(slots ecm.Pair) pair { return pair{mont.Reg(slots[0]), mont.Reg(slots[1])} }

func pairAt(first ecm.Slot) pair { return pairOf(ecm.Pair{first, first + 1}) }

func (p pair) crossed() pair { return pair{p[1], p[0]} }

// curveWords returns the length of the machine that some curves need.
func curveWords(all []*ecm.Curve) (words int) {
	for _, curve := range all {
		words = max(words, batch.Words(curve.N.BitLen()+curveSpareBits))
	}
	return words
}

func newCurves(leg *ecm.Leg, words int, newMachine func(modBits, registers int) mont.RingMachine) *curves {
	own := mont.Reg(leg.SlotsUsed())
	return &curves{
		RingMachine: newMachine(words*bits.UintSize, int(own)+7), leg: leg, words: words,
		d: own, offset: own + 1, zero: own + 2, x: pair{own + 3, own + 4}, y: pair{own + 5, own + 6},
	}
}

// load gives each lane a curve. Those that are left over repeat the last.
func (c *curves) load(all []*ecm.Curve) {
	var number, quotient big.Int
	for lane := range c.Lanes() {
		curve := all[min(lane, len(all)-1)]
		modulus := make([]big.Word, c.words)
		copy(modulus, curve.N.Bits())
		c.SetModulus(lane, modulus)
		c.Load(c.offset, lane, number.Lsh(curve.N, 2).Bits())
		number.Lsh(number.SetUint64(uint64(curve.Sigma)), uint(c.RBits()-32))
		quotient.QuoRem(&number, curve.N, &number)
		c.Load(c.d, lane, number.Bits())
		for slot := range ecm.StateSlots {
			c.Load(mont.Reg(slot), lane, curve.Load(ecm.Slot(slot)))
		}
	}
	c.Prepare()
}

// run takes at most a vector of curves to the leg's end, unless ctx ends first.
func (c *curves) run(ctx context.Context, all []*ecm.Curve) {
	const stepsAtOnce = 256
	leg := c.leg
	c.load(all)
	for first := leg.Ladder.First; first < leg.Ladder.End && ctx.Err() == nil; first += stepsAtOnce {
		c.ladder(first, min(first+stepsAtOnce, leg.Ladder.End))
	}
	c.follow(leg.Begin)
	for block := leg.Gather.First; block < leg.Gather.End && ctx.Err() == nil; block++ {
		c.follow(leg.Block)
		c.gather(block)
	}
	c.follow(leg.End)
	if ctx.Err() != nil {
		return
	}
	for lane, curve := range all {
		leg.Store(curve, c.words, func(to []big.Word, slot ecm.Slot) { c.Store(to, mont.Reg(slot), lane) })
	}
}

func (c *curves) ladder(first, end int) {
	doubled, sum := pairAt(ecm.X), pairAt(ecm.OddX)
	for step := first; step < end; step++ {
		c.butterfly(c.x, doubled)
		c.butterfly(c.y, sum)
		c.multiply(sum, c.x, c.y.crossed())
		if c.leg.Flips[step/32]>>(step%32)&1 == 0 {
			c.square(doubled, c.x)
		} else {
			c.square(doubled, c.y)
		}
		c.endDouble(doubled, doubled)

		c.butterfly(c.x, sum)
		c.square(sum, c.x)
		c.Add(sum[1], sum[1], sum[1])
	}
}

func (c *curves) follow(rounds []ecm.Round) {
	for _, round := range rounds {
		z, x, y := pairOf(round.Z), pairOf(round.X), pairOf(round.Y)
		switch round.Form {
		case ecm.Plain:
			c.Mul(c.x[0], x[0], y[0]) // z[0] may be a factor of the second product
			c.Mul(z[1], x[1], y[1])
			c.Add(z[0], c.x[0], c.zero)
		case ecm.Cross:
			c.butterfly(c.x, x)
			c.butterfly(c.y, y)
			c.multiply(z, c.x, c.y.crossed())
		case ecm.SquareOfButterfly:
			c.butterfly(c.x, x)
			c.square(z, c.x)
		case ecm.Double:
			c.endDouble(z, x)
		}
	}
}

// gather multiplies by the differences of a block.
func (c *curves) gather(block int) {
	leg, product := c.leg, mont.Reg(c.leg.Gathered)
	for i, mask := range leg.MasksOf(ecm.Range{First: block, End: block + 1}) {
		giant := int(leg.FirstGiant) + i/ecm.MaskWords
		for ; mask != 0; mask &= mask - 1 {
			baby := int(leg.FirstBaby) + i%ecm.MaskWords*32 + bits.TrailingZeros32(mask)
			c.Sub(c.x[0], mont.Reg(giant), mont.Reg(baby), c.offset)
			c.Mul(product, product, c.x[0])
		}
	}
}

func (c *curves) butterfly(z, x pair) {
	c.Add(z[0], x[0], x[1])
	c.Sub(z[1], x[0], x[1], c.offset)
}

func (c *curves) multiply(z, x, y pair) {
	c.Mul(z[0], x[0], y[0])
	c.Mul(z[1], x[1], y[1])
}

func (c *curves) square(z, x pair) {
	c.Sqr(z[0], x[0])
	c.Sqr(z[1], x[1])
}

// endDouble is the round [ecm.Double].
func (c *curves) endDouble(z, squares pair) {
	e, weighed := c.x[0], c.x[1]
	c.Sub(e, squares[0], squares[1], c.offset)
	c.Mul(weighed, e, c.d)
	c.Add(weighed, weighed, squares[1])
	c.multiply(z, pair{squares[0], e}, pair{squares[1], weighed})
}
