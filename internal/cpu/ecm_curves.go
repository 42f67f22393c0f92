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

// curves follows an [ecm.Plan] with a curve in each lane, as kernels/operations/ecm.cu does. Its first registers are the slots.
type curves struct {
	mont.RingMachine
	job   *ecm.Job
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

func newCurves(job *ecm.Job, newMachine func(modBits, registers int) mont.RingMachine) *curves {
	modBits, own := job.N.BitLen()+curveSpareBits, mont.Reg(job.Slots)
	c := &curves{
		RingMachine: newMachine(modBits, job.Slots+7), job: job, words: batch.Words(modBits),
		d: own, offset: own + 1, zero: own + 2, x: pair{own + 3, own + 4}, y: pair{own + 5, own + 6},
	}
	for lane := range c.Lanes() {
		c.SetModulus(lane, job.N.Bits())
	}
	c.Prepare()
	c.fill(c.offset, new(big.Int).Lsh(job.N, 2))
	c.fill(mont.Reg(ecm.One), big.NewInt(1))
	return c
}

func (c *curves) fill(z mont.Reg, x *big.Int) {
	for lane := range c.Lanes() {
		c.Load(z, lane, x.Bits())
	}
}

// run computes a result for each of the curves from sigma on, unless ctx ends first.
func (c *curves) run(ctx context.Context, sigma uint32, results []ecm.Result) {
	for lane := range results {
		d := big.NewInt(int64(sigma) + int64(lane))
		c.Load(c.d, lane, d.Mod(d.Lsh(d, uint(c.RBits()-32)), c.job.N).Bits())
	}
	for i, start := range []int64{1, 0, 2, 1} {
		c.fill(mont.Reg(ecm.Ladder)+mont.Reg(i), big.NewInt(start))
	}

	const stepsAtOnce = 256
	for first := 0; first < c.job.Steps && ctx.Err() == nil; first += stepsAtOnce {
		end := min(first+stepsAtOnce, c.job.Steps)
		c.ladder(first, end)
		c.job.Advance(len(results) * (end - first) * ecm.StepRounds)
	}
	c.follow(c.job.Begin)
	for block := 0; block < c.job.Blocks && ctx.Err() == nil; block++ {
		c.follow(c.job.Block)
		c.gather(block)
		c.job.Advance(len(results) * c.job.BlockRounds)
	}
	c.follow(c.job.End)

	for lane := range results {
		for slot, z := range results[lane].Numbers()[:c.job.Results()] {
			words := make([]big.Word, c.words)
			c.Store(words, mont.Reg(slot), lane)
			z.SetBits(words)
		}
	}
}

func (c *curves) ladder(first, end int) {
	doubled, sum := pairAt(ecm.Ladder), pairAt(ecm.Ladder+2)
	for step := first; step < end; step++ {
		c.butterfly(c.x, doubled)
		c.butterfly(c.y, sum)
		c.multiply(sum, c.x, c.y.crossed())
		if c.job.Flips[step/32]>>(step%32)&1 == 0 {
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
	job, product := c.job, mont.Reg(c.job.Gathered)
	for i, mask := range job.Masks[block*job.Giants*ecm.MaskWords:][:job.Giants*ecm.MaskWords] {
		giant := int(job.FirstGiant) + i/ecm.MaskWords
		for ; mask != 0; mask &= mask - 1 {
			baby := int(job.FirstBaby) + i%ecm.MaskWords*32 + bits.TrailingZeros32(mask)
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
