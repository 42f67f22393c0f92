package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// DecryptOffers returns the ways to find the Paillier plaintexts of a group's X, which is resident. Only the key is
// uploaded, and only checked plaintexts leave the GPU. They store nothing for a number that is no ciphertext, and tell `refuse` of it.
func (b *Backend) DecryptOffers(g *batch.Group, key *batch.Paillier, refuse func(items []int)) []engine.Offer {
	work := func(ctx context.Context, _ *mult.Catalog, k *mult.Loaded) (ladderWork, error) {
		return decryptWork(ctx, k, g, key)
	}
	run := func(ctx context.Context, cards []assignment, items []int) ([]int, error) {
		outcome, err := card.Run(ctx, request(cards, items, card.WipedFirst, work))
		refuse(outcome.Declined)
		return outcome.Left, err
	}
	return b.holding(g.Job.X.Resident).offers(key.Factors.Shape(g.Count), run)
}

// decryptWork raises the residues on kernel k.
func decryptWork(ctx context.Context, k *mult.Loaded, g *batch.Group, key *batch.Paillier) (ladderWork, error) {
	squares, err := newCRT(ctx, k, key.Factors)
	if err != nil {
		return ladderWork{}, err
	}
	ending, err := readyPaillier(ctx, k.Card)
	if err != nil {
		return ladderWork{}, err
	}
	return ladderWork{squares.lead(), func(l *card.Layout, widest int) card.Chunk {
		return &decryptChunk{
			results:    g.Subset(l.Items),
			squares:    squares.place(l, residentColumn(g.Job.X.Resident, l.Items[0]), widest),
			division:   ending.place(l, key.Quotients),
			recombine:  squares.placeMap(l, &key.Recombine),
			plaintexts: mult.Output(l, len(l.Items), 8*key.Recombine.Outputs),
		}
	}}, nil
}

type decryptChunk struct {
	results    *batch.Group
	squares    *crtChunk
	division   division
	recombine  linearMap
	plaintexts mult.Column
}

func (c *decryptChunk) Pack(context.Context) error {
	c.squares.pack()
	c.division.pack()
	c.recombine.pack()
	return nil
}

func (c *decryptChunk) Enqueue(q *card.Queue) {
	c.squares.raise(q)
	c.division.apply(q, c.squares.powers)
	c.squares.recombine(q, c.plaintexts, c.recombine)
	c.division.withholdInexact(q, c.plaintexts, c.squares.powers)
}

func (c *decryptChunk) Unpack() (refused []int) { return unpack(c.results, c.plaintexts, true) }
