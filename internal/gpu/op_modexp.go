package gpu

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// GroupOffers returns the ways to compute a group of odd moduli: ModExp, ModExpSecret or ModMul.
// A kernel on residues declines an item whose modulus one of its primes divides, and leaves it with no error.
func (b *Backend) GroupOffers(g *batch.Group) []engine.Offer {
	run := func(ctx context.Context, cards []assignment, items []int) ([]int, error) {
		return b.runGroup(ctx, cards, g.Subset(items))
	}
	bases := g.Job.X.Resident
	if bases == nil {
		return b.offers(g.Shape, run)
	}
	shape := g.Shape
	shape.ModBits = bases.Words * bits.UintSize
	return b.holding(bases).offers(shape, run, ofExactly(shape.ModBits))
}

// ofExactly refuses the kernels of other sizes, which cannot take resident numbers as they lie.
func ofExactly(size int) companion {
	return func(c *mult.Catalog, k *mult.Kernel) ([]part, error) {
		if k.Bits != size {
			return nil, fmt.Errorf("%w: the %s strategy has no kernel for vectors of %d bits on %s", batch.ErrUnsupported, k.Strategy(), size, c.Card.Name)
		}
		return nil, nil
	}
}

// residentChunks is how many chunks of a vector are in flight. Little is copied,
// so two keep the card busy, and they leave more of its memory to vectors.
const residentChunks = 2

func (b *Backend) runGroup(ctx context.Context, cards []assignment, g *batch.Group) (left []int, err error) {
	alone := b.running.Add(1) == 1
	defer b.running.Add(-1)
	resident := g.Job.X.Resident != nil
	work := func(_ context.Context, _ *mult.Catalog, k *mult.Loaded) (ladderWork, error) {
		if cut := k.TwoBlocks(g.Shape); cut > 0 && alone && !resident {
			return twoBlockWork(k, g, cut), nil
		}
		return groupWork(k.Multiplier(mult.ProblemOf(g)), g), nil
	}
	r := request(cards, g.Items, secrecyOf(g), work)
	if resident {
		r.InFlight = residentChunks
	}
	outcome, err := card.Run(ctx, r)
	return append(outcome.Left, outcome.Declined...), err
}

func secrecyOf(g *batch.Group) card.Secrecy {
	switch {
	case g.Op != batch.ModExpSecret:
		return card.Public
	case g.Job.X.Resident != nil: // its owner wipes the vector as soon as the call returns
		return card.WipedFirst
	}
	return card.WipedSoon
}

// groupWork uploads a group's operands, and downloads its results. Resident bases are raised where they lie.
func groupWork(m mult.Multiplier, g *batch.Group) ladderWork {
	return ladderWork{m, func(l *card.Layout, widest int) card.Chunk {
		c := &groupChunk{group: g.Subset(l.Items), mayDecline: m.MayDecline()}
		c.Operands = placeGroup(l, m.Kernel(), c.group)
		if bases := g.Job.X.Resident; bases != nil {
			c.X = residentColumn(bases, l.Items[0])
			c.Z = c.X
			l.InPlace = true
		} else {
			// How a base is reduced depends on the modulus, and its sign on the exponent.
			oneBase := g.Job.X.Shared() && g.OneModulus && !g.Job.HasInverses()
			c.X = mult.Input(l, c.Count, c.M.Width, oneBase)
			c.Z = mult.Output(l, c.Count, c.M.Width)
		}
		c.ladder = m.Place(l, c.Operands, widest)
		l.Mapped = m.ReadsOnce() && c.Count <= m.Kernel().Card.Multiprocessors
		return c
	}}
}

// placeGroup places a group's exponents, or second factors, and its moduli.
func placeGroup(l *card.Layout, k *mult.Loaded, g *batch.Group) mult.Operands {
	// How a factor is reduced depends on the modulus.
	oneY := g.OneExponent && (g.Op != batch.ModMul || g.OneModulus)
	return mult.Operands{
		Count: g.Count,
		Y:     mult.Input(l, g.Count, k.ExponentWidth(g.Shape), oneY),
		M:     mult.Input(l, g.Count, k.Width(), g.OneModulus),
	}
}

type groupChunk struct {
	mult.Operands
	group      *batch.Group
	ladder     mult.Ladder
	mayDecline bool
}

func (c *groupChunk) Pack(ctx context.Context) error {
	g := c.group
	if err := pack(ctx, g, moduli(g, c.M), bases(g, c.X), second(g, c.Y)); err != nil {
		return err
	}
	c.ladder.Prepare()
	return nil
}

func (c *groupChunk) Enqueue(q *card.Queue) { mult.Raise(q, c.ladder) }

func (c *groupChunk) Unpack() (declined []int) { return unpack(c.group, c.Z, c.mayDecline) }
