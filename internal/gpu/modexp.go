package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// GroupOffers returns the ways to compute a group of odd moduli: ModExp, ModExpSecret or ModMul.
// A kernel on residues declines an item whose modulus one of its primes divides, and leaves it with no error.
func (b *Backend) GroupOffers(g *batch.Group, strategy batch.Strategy) []engine.Offer {
	if g.Declined {
		strategy = batch.Auto
	}
	return b.offers(g.Shape, strategy, func(ctx context.Context, cards []assignment, items []int) ([]int, error) {
		return b.runGroup(ctx, cards, g.Subset(items))
	})
}

func (b *Backend) runGroup(ctx context.Context, cards []assignment, g *batch.Group) (left []int, err error) {
	alone := b.running.Add(1) == 1
	defer b.running.Add(-1)
	work := func(_ context.Context, _ *mult.Catalog, k *mult.Loaded) (card.Work, error) {
		if cut := k.TwoBlocks(g.Shape); cut > 0 && alone {
			return twoBlockWork(k, g, cut), nil
		}
		return groupWork(k.Multiplier(mult.ProblemOf(g)), g), nil
	}
	outcome, err := card.Run(ctx, request(cards, g.Items, secrecyOf(g), work))
	return append(outcome.Left, outcome.Declined...), err
}

func secrecyOf(g *batch.Group) card.Secrecy {
	if g.Op == batch.ModExpSecret {
		return card.WipedSoon
	}
	return card.Public
}

// groupWork uploads a group's operands, and downloads its results.
func groupWork(m mult.Multiplier, g *batch.Group) card.Work {
	return ladderWork{m, func(l *card.Layout, widest int) card.Chunk {
		c := &groupChunk{group: g.Subset(l.Items), mayDecline: m.MayDecline()}
		c.Operands = placeGroup(l, m.Kernel(), c.group)
		// How a base is reduced depends on the modulus, and its sign on the exponent.
		oneBase := g.Job.X.Shared() && g.OneModulus && !g.Job.HasInverses()
		c.X = mult.Input(l, c.Count, c.M.Width, oneBase)
		c.Z = mult.Output(l, c.Count, c.M.Width)
		c.ladder = m.Place(l, c.Operands, widest)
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
