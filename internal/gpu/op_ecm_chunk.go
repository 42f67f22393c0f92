package gpu

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

// curveWork is the [card.Work] of a job's curves.
type curveWork struct {
	*curveKernel
	job *ecm.Job
	// tables is nil for words.
	tables []byte
	// results is for the items from `first` on, of which a chunk takes at most `share`.
	results      []ecm.Result
	first, share int
}

func newCurveWork(k *curveKernel, job *ecm.Job) curveWork {
	w := curveWork{curveKernel: k, job: job}
	if k.Residues > 0 {
		w.tables = rns.Folded(k.system(), job.N).Tables
	}
	return w
}

func (w curveWork) into(results []ecm.Result, first, share int) *curveWork {
	w.results = results
	w.first = first
	w.share = share
	return &w
}

func (w *curveWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	fits := func(n int) bool {
		l, _ := w.place(waiting[:n])
		return l.DeviceBytes() <= room
	}
	return w.place(waiting[:largest(min(len(waiting), w.share), fits, w.blockStep()*w.Card.Multiprocessors, w.blockStep())])
}

func (w *curveWork) place(items []int) (*card.Layout, card.Chunk) {
	l, job := &card.Layout{Items: items}, w.job
	c := &curveChunk{curveWork: w, items: items}
	c.grid, c.padded = w.spread(len(items))
	c.modulus = mult.Input(l, 1, w.Width(), true)
	c.flips = l.Input(4 * len(job.Flips))
	c.masks = l.Input(4 * len(job.Masks))
	c.begin = l.Input(roundBytes * len(job.Begin))
	c.block = l.Input(roundBytes * len(job.Block))
	c.end = l.Input(roundBytes * len(job.End))
	c.numbers = mult.Output(l, kernels.ECMResults*c.padded, w.Width())

	value := w.Width()
	c.constants, c.resultSlots = c.modulus.Region, c.numbers.Region
	if w.tables != nil {
		value = w.system().ValueBytes()
		c.constants = l.Input(len(w.tables))
		c.resultSlots = l.Scratch(kernels.ECMResults * c.padded * value)
	}
	c.otherSlots = l.Scratch((job.Slots - kernels.ECMResults) * c.padded * value)
	return l, c
}

var roundBytes = binary.Size(ecm.Round{})

// curveChunk is some consecutive curves.
type curveChunk struct {
	*curveWork
	items  []int
	grid   card.Grid
	padded int

	// These hold the plan's fields of the same names.
	flips, masks, begin, block, end card.Region
	// numbers has the results. On words the constants are the modulus, and the result slots are those numbers.
	modulus, numbers                   mult.Column
	constants, resultSlots, otherSlots card.Region
}

func (c *curveChunk) Pack(context.Context) error {
	job, modulus := c.job, c.modulus.Number(0)
	clear(modulus[copy(modulus, job.N.Bits()):])
	copy(c.constants.Bytes(), c.tables)
	stage(c.flips, job.Flips)
	stage(c.masks, job.Masks)
	stage(c.begin, job.Begin)
	stage(c.block, job.Block)
	stage(c.end, job.End)
	return nil
}

// stage fills a region that was placed for some values. They therefore fit.
func stage[T uint32 | ecm.Round](r card.Region, values []T) {
	_, _ = binary.Encode(r.Bytes(), binary.LittleEndian, values)
}

func (c *curveChunk) Enqueue(q *card.Queue) {
	job := c.job
	q.Cut(job.Steps, c.timeOf(ecm.StepRounds), func(first, end int) {
		c.launch(q, c.ladder, ecm.StepRounds*(end-first), c.flips.Arg(), uint64(first), uint64(end), uint64(ecm.Ladder), uint64(ecm.One))
	})
	c.followRounds(q, c.begin, len(job.Begin))
	for block := 0; block < job.Blocks && q.Err() == nil; block++ {
		c.followRounds(q, c.block, len(job.Block))
		c.gatherBlock(q, block)
	}
	c.followRounds(q, c.end, len(job.End))
	if c.tables != nil {
		c.decodeResults(q)
	}
}

func (c *curveChunk) followRounds(q *card.Queue, rounds card.Region, count int) {
	q.Cut(count, c.timeOf(1), func(first, end int) {
		c.launch(q, c.follow, end-first, rounds.From(first*roundBytes).Arg(), uint64(end-first))
	})
}

func (c *curveChunk) gatherBlock(q *card.Queue, block int) {
	job := c.job
	rounds := job.BlockRounds - len(job.Block)
	q.Cut(job.Giants, c.timeOf(rounds/job.Giants+1), func(first, end int) {
		masks := c.masks.From(4 * ecm.MaskWords * (block*job.Giants + first))
		c.launch(q, c.gather, rounds*(end-first)/job.Giants,
			masks.Arg(), ecm.MaskWords, uint64(int(job.FirstGiant)+first), uint64(end-first), uint64(job.FirstBaby), uint64(job.Gathered))
	})
}

func (c *curveChunk) timeOf(rounds int) time.Duration {
	return time.Duration(rounds) * c.roundTime(len(c.items))
}

// launch queues a kernel that does so many rounds. A queue runs only a little behind, so they count as done.
func (c *curveChunk) launch(q *card.Queue, k card.Kernel, rounds int, args ...uint64) {
	curves, sigma := len(c.items), uint64(c.job.FirstSigma)+uint64(c.items[0])
	common := []uint64{c.constants.Arg(), c.resultSlots.Arg(), c.otherSlots.Arg(), uint64(curves), uint64(c.padded), sigma}
	q.Launch(k, c.grid, c.timeOf(rounds), append(common, args...)...)
	c.job.Advance(curves * rounds)
}

// decodeResults takes each value for a table of one slot, and gives it a warp.
func (c *curveChunk) decodeResults(q *card.Queue) {
	const warp, none = 32, 0
	values := c.padded * c.job.Results()
	radix := c.constants.From(c.system().Layout().Radix)
	q.Launch(c.decode, c.decode.Covering(warp*values), 0,
		c.numbers.Arg(), c.resultSlots.Arg(), none, c.modulus.Arg(), none, c.constants.Arg(), radix.Arg(),
		uint64(values), 0, 1, 1, uint64(c.Bits/32), uint64(c.Residues))
}

func (c *curveChunk) Unpack() (declined []int) {
	for i, item := range c.items {
		for slot, z := range c.results[item-c.first].Numbers()[:c.job.Results()] {
			z.SetBits(slices.Clone(c.numbers.Number(slot*c.padded + i)))
		}
	}
	return nil
}
