package gpu

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// CRTOffers returns the ways to raise a group's X modulo each of a key's factors,
// and to recombine the powers. The results are resident, and do not leave the GPU.
func (b *Backend) CRTOffers(g *batch.Group, ready batch.Ready, key *batch.CRT) []engine.Offer {
	work := func(ctx context.Context, _ *mult.Catalog, k *mult.Loaded) (ladderWork, error) {
		return encryptWork(ctx, k, g, ready, key)
	}
	run := func(ctx context.Context, cards []assignment, items []int) ([]int, error) {
		outcome, err := card.Run(ctx, request(cards, items, card.WipedFirst, work))
		return outcome.Left, err
	}
	return b.holding(g.Job.Out.Resident).offers(key.Factors.Shape(g.Count), run)
}

// encryptWork raises the residues on kernel k.
func encryptWork(ctx context.Context, k *mult.Loaded, g *batch.Group, ready batch.Ready, key *batch.CRT) (ladderWork, error) {
	squares, err := newCRT(ctx, k, key.Factors)
	if err != nil {
		return ladderWork{}, err
	}
	return ladderWork{squares.lead(), func(l *card.Layout, widest int) card.Chunk {
		c := &encryptChunk{group: g.Subset(l.Items), ready: ready, results: residentColumn(g.Job.Out.Resident, l.Items[0])}
		c.given = mult.Input(l, len(l.Items), 8*key.Factors[0].Reduce.Inputs, false)
		c.squares = squares.place(l, c.given, widest)
		c.recombine = squares.placeMap(l, &key.Recombine)
		return c
	}}, nil
}

type encryptChunk struct {
	group          *batch.Group
	ready          batch.Ready
	given, results mult.Column
	squares        *crtChunk
	recombine      linearMap
}

func (c *encryptChunk) Pack(ctx context.Context) error {
	if err := c.ready(ctx, slices.Max(c.group.Items)+1); err != nil {
		return err
	}
	c.squares.pack()
	c.recombine.pack()
	return pack(ctx, c.group, bases(c.group, c.given))
}

func (c *encryptChunk) Enqueue(q *card.Queue) {
	c.squares.raise(q)
	c.squares.recombine(q, c.results, c.recombine)
}

func (c *encryptChunk) Unpack() (declined []int) { return nil }
