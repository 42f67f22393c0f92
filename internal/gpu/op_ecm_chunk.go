package gpu

import (
	"context"
	"encoding/binary"
	"math/big"
	"sort"
	"time"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// curveWork is the [card.Work] of a leg. Its items are the indices of the leg's curves, of which a chunk takes at most `share`.
type curveWork struct {
	*curveKernel
	leg   *ecm.Leg
	share int
}

// A curveGroup is a chunk's curves of one modulus. They take the places in the grid from `place` up to `end`, the last of which may be padding.
type curveGroup struct {
	curves     []*ecm.Curve
	place, end int
}

// curveChunk is some consecutive curves of a leg.
type curveChunk struct {
	curveWork
	groups []curveGroup
	grid   card.Grid
	// places counts those that the groups take, and stride those of the whole grid.
	places, stride int

	// These hold the leg's parts of the fields of the same names.
	flips, masks, begin, block, end card.Region
	// moduli has one for each group, and `numbers` the state slots of each place.
	moduli, numbers mult.Column
	// These are the kernels' arguments of the same names. On words the constants are the moduli, and the states those numbers.
	constants, curves, states, scratch card.Region
}

// curveBytes is the size of ecm.cu's struct Curve.
const curveBytes = 8

var roundBytes = binary.Size(ecm.Round{})

func (w curveWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	fits := func(n int) bool {
		l, _ := w.place(waiting[:n])
		return l.DeviceBytes() <= room
	}
	most := min(len(waiting), w.share)
	if l, chunk := w.place(waiting[:most]); l.DeviceBytes() <= room {
		return l, chunk
	}
	return w.place(waiting[:largest(most, fits, w.blockStep()*w.Card.Multiprocessors, w.blockStep())])
}

func (w curveWork) place(items []int) (*card.Layout, card.Chunk) {
	l, leg := &card.Layout{Items: items}, w.leg
	c := &curveChunk{curveWork: w, groups: groupsOf(leg.Curves[items[0]:][:len(items)])}
	c.spread()
	c.moduli = mult.Input(l, len(c.groups), w.Width(), false)
	c.curves = l.Input(curveBytes * c.stride)
	c.flips = l.Input(4 * len(c.legFlips()))
	c.masks = l.Input(4 * len(c.legMasks()))
	c.begin = l.Input(roundBytes * len(leg.Begin))
	c.block = l.Input(roundBytes * len(leg.Block))
	c.end = l.Input(roundBytes * len(leg.End))
	c.numbers = mult.Column{Region: l.InputOutput(ecm.StateSlots * c.stride * w.Width()), Width: w.Width()}

	value := w.Width()
	c.constants, c.states = c.moduli.Region, c.numbers.Region
	if w.Residues > 0 {
		value = w.system().ValueBytes()
		c.constants = l.Input(len(c.groups) * w.constantBytes())
		c.states = l.Scratch(ecm.StateSlots * c.stride * value)
	}
	c.scratch = l.Scratch((leg.SlotsUsed() - ecm.StateSlots) * c.stride * value)
	return l, c
}

// groupsOf returns the groups of some curves, without their places.
func groupsOf(curves []*ecm.Curve) []curveGroup {
	groups := make([]curveGroup, 0, len(curves))
	first := 0
	for i, curve := range curves {
		if i+1 == len(curves) || curves[i+1].N != curve.N {
			groups = append(groups, curveGroup{curves: curves[first : i+1]})
			first = i + 1
		}
	}
	return groups
}

// spread sets the grid, and the groups' places in it. On residues a block has one modulus, and the size
// of the blocks is the largest that leaves the busiest multiprocessor the fewest curves.
func (c *curveChunk) spread() {
	block, unit := c.fullBlock(), 1
	if c.Residues > 0 {
		busiest := func(block int) int {
			return block * round.DivUp(c.layOut(block)/block, c.Card.Multiprocessors)
		}
		for smaller := block - c.blockStep(); smaller > 0; smaller -= c.blockStep() {
			if busiest(smaller) < busiest(block) {
				block = smaller
			}
		}
		unit = block
	}
	c.places = c.layOut(unit)
	c.stride = round.Up(c.places, block)
	c.grid = card.Grid{Blocks: c.stride / block, Threads: c.Threads * block / c.fullBlock()}
	c.groups[len(c.groups)-1].end = c.stride
}

// layOut gives each group a multiple of so many places, and returns their total.
func (c *curveChunk) layOut(unit int) (places int) {
	for i := range c.groups {
		g := &c.groups[i]
		g.place = places
		places += round.Up(len(g.curves), unit)
		g.end = places
	}
	return places
}

// legFlips begins with the word of the leg's first step.
func (c *curveChunk) legFlips() []uint32 {
	return c.leg.Flips[c.leg.Ladder.First/32 : c.leg.Ladder.End/32+1]
}

func (c *curveChunk) legMasks() []uint32 { return c.leg.MasksOf(c.leg.Gather) }

func (c *curveChunk) Pack(ctx context.Context) error {
	stage(c.flips, c.legFlips())
	stage(c.masks, c.legMasks())
	stage(c.begin, c.leg.Begin)
	stage(c.block, c.leg.Block)
	stage(c.end, c.leg.End)
	err := parallel.For(ctx, len(c.groups), 1+len(c.groups)/256, func(lo, hi int) {
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			c.packGroup(i)
		}
	})
	if err != nil {
		return err
	}
	return c.eachPlace(ctx, c.packPlace)
}

func (c *curveChunk) packGroup(group int) {
	n := c.groups[group].curves[0].N
	putWords(c.moduli.Number(group), n.Bits())
	if c.Residues > 0 {
		copy(c.constants.Bytes()[group*c.constantBytes():], rns.Folded(c.system(), n).Tables)
	}
}

// eachPlace calls f for every place of the grid, with the index of its group, on all cores.
func (c *curveChunk) eachPlace(ctx context.Context, f func(group, place int)) error {
	return parallel.For(ctx, c.stride, 1024, func(lo, hi int) {
		group := sort.Search(len(c.groups), func(i int) bool { return c.groups[i].end > lo })
		for place := lo; place < hi; place++ {
			if place == c.groups[group].end {
				group++
			}
			f(group, place)
		}
	})
}

func putWords(to, words []big.Word) { clear(to[copy(to, words):]) }

// stage fills a region that was placed for some values. They therefore fit.
func stage[T uint32 | ecm.Round](r card.Region, values []T) {
	_, _ = binary.Encode(r.Bytes(), binary.LittleEndian, values)
}

// packPlace pads a group with copies of its last curve.
func (c *curveChunk) packPlace(group, place int) {
	g := &c.groups[group]
	curve := g.curves[min(place-g.place, len(g.curves)-1)]
	record := c.curves.Bytes()[curveBytes*place:]
	binary.LittleEndian.PutUint32(record, uint32(group*c.constantBytes()/4))
	binary.LittleEndian.PutUint32(record[4:], curve.Sigma)
	for slot := range ecm.StateSlots {
		putWords(c.numbers.Number(ecm.StateSlots*place+slot), curve.Load(ecm.Slot(slot)))
	}
}

func (c *curveChunk) Enqueue(q *card.Queue) {
	leg := c.leg
	if c.Residues > 0 {
		c.encodeStates(q)
	}
	skipped := leg.Ladder.First % 32
	q.Cut(leg.Ladder.Len(), c.timeOf(ecm.StepRounds), func(first, end int) {
		c.launch(q, c.ladder, ecm.StepRounds*(end-first), c.flips.Arg(), uint64(skipped+first), uint64(skipped+end))
	})
	c.followRounds(q, c.begin, len(leg.Begin))
	for block := 0; block < leg.Gather.Len() && q.Err() == nil; block++ {
		c.followRounds(q, c.block, len(leg.Block))
		c.gatherBlock(q, block)
	}
	c.followRounds(q, c.end, len(leg.End))
	if c.Residues > 0 {
		c.decodeStates(q)
	}
}

func (c *curveChunk) followRounds(q *card.Queue, rounds card.Region, count int) {
	q.Cut(count, c.timeOf(1), func(first, end int) {
		c.launch(q, c.follow, end-first, rounds.From(first*roundBytes).Arg(), uint64(end-first))
	})
}

// gatherBlock takes the index of a block among the leg's.
func (c *curveChunk) gatherBlock(q *card.Queue, block int) {
	leg := c.leg
	rounds := leg.BlockRounds - len(leg.Block)
	q.Cut(leg.Giants, c.timeOf(rounds/leg.Giants+1), func(first, end int) {
		masks := c.masks.From(4 * ecm.MaskWords * (block*leg.Giants + first))
		c.launch(q, c.gather, rounds*(end-first)/leg.Giants,
			masks.Arg(), ecm.MaskWords, uint64(int(leg.FirstGiant)+first), uint64(end-first), uint64(leg.FirstBaby), uint64(leg.Gathered))
	})
}

func (c *curveChunk) timeOf(rounds int) time.Duration {
	return time.Duration(rounds) * c.roundTime(c.places)
}

// launch queues a kernel that does so many rounds.
func (c *curveChunk) launch(q *card.Queue, k card.Function, rounds int, args ...uint64) {
	common := []uint64{c.constants.Arg(), c.curves.Arg(), c.states.Arg(), c.scratch.Arg(), uint64(c.places), uint64(c.stride)}
	q.Launch(k, c.grid, c.timeOf(rounds), append(common, args...)...)
}

// regionsOf returns where a group has its tables, and its state slots as numbers and as residues.
func (c *curveChunk) regionsOf(group int) (tables, numbers, states card.Region) {
	first := ecm.StateSlots * c.groups[group].place
	return c.constants.From(group * c.constantBytes()), c.numbers.From(first * c.Width()), c.states.From(first * c.system().ValueBytes())
}

// encodeStates gives a thread to each residue.
func (c *curveChunk) encodeStates(q *card.Queue) {
	for i, g := range c.groups {
		tables, numbers, states := c.regionsOf(i)
		values := ecm.StateSlots * (g.end - g.place)
		q.Launch(c.encode, c.encode.Covering(2*c.Residues*values), 0,
			states.Arg(), numbers.Arg(), tables.Arg(), uint64(values), 1, uint64(c.Bits/32), uint64(c.Residues))
	}
}

// decodeStates takes each value for a table of one slot, and gives it a warp.
func (c *curveChunk) decodeStates(q *card.Queue) {
	const warp, none = 32, 0
	for i, g := range c.groups {
		tables, numbers, states := c.regionsOf(i)
		values := ecm.StateSlots * len(g.curves)
		modulus, radix := c.moduli.From(i*c.Width()), tables.From(c.system().Offsets().Radix)
		q.Launch(c.decode, c.decode.Covering(warp*values), 0,
			numbers.Arg(), states.Arg(), none, modulus.Arg(), none, tables.Arg(), radix.Arg(),
			uint64(values), 0, 1, 1, uint64(c.Bits/32), uint64(c.Residues))
	}
}

func (c *curveChunk) Unpack() (declined []int) {
	_ = c.eachPlace(context.Background(), c.unpackPlace) // only its context could fail it
	return nil
}

func (c *curveChunk) unpackPlace(group, place int) {
	g := &c.groups[group]
	if place-g.place >= len(g.curves) {
		return
	}
	curve := g.curves[place-g.place]
	c.leg.Store(curve, len(curve.N.Bits()), func(to []big.Word, slot ecm.Slot) {
		copy(to, c.numbers.Number(ecm.StateSlots*place+int(slot)))
	})
}
