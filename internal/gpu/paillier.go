package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/resident"
)

// Decrypt reads the ciphertexts where they lie. Only the key is uploaded, and only checked plaintexts leave the GPU.
func (s *steps) Decrypt(out batch.Column, x resident.Span, key *batch.Paillier) (refused []int, err error) {
	shape := key.Factors.Shape(x.Len)
	kernel, err := s.commit(shape, func(strategy batch.Strategy) (*mult.Kernel, error) { return s.catalog.Choose(shape, strategy) })
	if err != nil {
		return nil, err
	}
	if err := s.endQueue(); err != nil {
		return nil, err
	}
	work := func(ctx context.Context, _ *mult.Catalog, k *mult.Loaded) (card.Work, error) {
		return decryptWork(ctx, k, &batch.Group{Job: &batch.Job{Out: out}}, columnOf(x), key)
	}
	outcome, err := card.Run(s.ctx, request([]assignment{{s.catalog, kernel, shape}}, batch.SharedIndices(x.Len), card.WipedFirst, work))
	return outcome.Declined, err
}

// decryptWork raises the residues on kernel k, and stores the plaintexts as a group's results.
func decryptWork(ctx context.Context, k *mult.Loaded, results *batch.Group, ciphertexts mult.Column, key *batch.Paillier) (card.Work, error) {
	squares, err := newCRT(ctx, k, key.Factors)
	if err != nil {
		return nil, err
	}
	ending, err := readyPaillier(ctx, k.Card)
	if err != nil {
		return nil, err
	}
	return ladderWork{squares.lead(), func(l *card.Layout, widest int) card.Chunk {
		return &decryptChunk{
			results:    results.Subset(l.Items),
			squares:    squares.place(l, ciphertexts.After(l.Items[0]), widest),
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
