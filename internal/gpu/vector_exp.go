package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/resident"
)

// residentChunks is how many chunks of a vector are in flight. Little is copied,
// so two keep the card busy, and they leave more of its memory to vectors.
const residentChunks = 2

// Exp raises the numbers where they lie. Only the exponents and the modulus are uploaded.
func (s *steps) Exp(z resident.Span, g *batch.Group) error {
	kernel, err := s.chooseKernel(g.Shape)
	if err != nil {
		return err
	}
	if err := s.endQueue(); err != nil {
		return err
	}
	work := func(_ context.Context, _ *mult.Catalog, k *mult.Loaded) (card.Work, error) {
		return residentWork(k.Multiplier(mult.ProblemOf(g)), columnOf(z), g), nil
	}
	r := request([]assignment{{s.catalog, kernel, g.Shape}}, batch.SharedIndices(z.Len), s.secrecy, work)
	r.InFlight = residentChunks
	_, err = card.Run(s.ctx, r)
	return err
}

// chooseKernel has the engine choose among this card's kernels of the machine's size.
// Where a forced strategy has none of that size, Warp stands in.
func (m *machine) chooseKernel(shape batch.Shape) (*mult.Kernel, error) {
	shape.ModBits = m.kernel.Bits
	return m.commit(shape, func(strategy batch.Strategy) (*mult.Kernel, error) {
		k, err := m.catalog.Choose(shape, strategy)
		if err == nil && k.Bits != shape.ModBits {
			return m.catalog.Choose(shape, batch.Warp)
		}
		return k, err
	})
}

// commit has the engine choose among the kernels that the machine's strategies have for a shape.
func (m *machine) commit(shape batch.Shape, kernelOf func(batch.Strategy) (*mult.Kernel, error)) (*mult.Kernel, error) {
	var offers []engine.Offer
	var kernels []*mult.Kernel
	for i, strategy := range candidates(m.strategy) {
		k, err := kernelOf(strategy)
		offer := engine.Offer{Backend: engine.CUDA, Method: i, Err: err}
		if err == nil {
			p := partOn(k, shape)
			offer.Kernel, offer.Time = k.Name, p.time
			offer.Setup, offer.SetUp = m.card.SetupTime(p.module), p.setUp
		}
		offers, kernels = append(offers, offer), append(kernels, k)
	}
	choice, err := m.engine.Commit(engine.Situation{}, offers...)
	return kernels[choice.Method], err
}

// residentWork raises numbers on the card to the exponents of a group. Its items are positions in both.
func residentWork(m mult.Multiplier, numbers mult.Column, g *batch.Group) card.Work {
	return ladderWork{m, func(l *card.Layout, widest int) card.Chunk {
		first := l.Items[0]
		c := &residentChunk{group: g.Subset(g.Items[first:][:len(l.Items)])}
		c.Operands = placeGroup(l, m.Kernel(), c.group)
		c.X = numbers.After(first)
		c.Z = c.X
		l.InPlace = true
		c.ladder = m.Place(l, c.Operands, widest)
		return c
	}}
}

type residentChunk struct {
	mult.Operands
	group  *batch.Group
	ladder mult.Ladder
}

func (c *residentChunk) Pack(ctx context.Context) error {
	if err := pack(ctx, c.group, moduli(c.group, c.M), second(c.group, c.Y)); err != nil {
		return err
	}
	c.ladder.Prepare()
	return nil
}

func (c *residentChunk) Enqueue(q *card.Queue) { mult.Raise(q, c.ladder) }

func (c *residentChunk) Unpack() (declined []int) { return nil }
