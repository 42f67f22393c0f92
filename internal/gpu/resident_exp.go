package gpu

import (
	"fmt"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/internal/resident"
)

// Exp runs the kernels of batches, with their bases and results left in z.
func (s *stream) Exp(z resident.Span, g *batch.Group) error {
	k, err := s.expKernel(g.Shape)
	if err != nil {
		return err
	}
	r := &run{group: g}
	if k.Residues > 0 && !k.Folded {
		_, _, n := g.Access().Ints(0)
		r.attempt = rns.FirstAttempt(k.Residues, n)
	}
	p := s.card.newProgram(k, r)
	chunk, base, err := s.expScratch(p)
	for first := 0; first < g.Count && err == nil; first += chunk {
		items := g.Items[first:min(first+chunk, g.Count)]
		err = s.expChunk(p, base, cuda.Ptr(address(z))+cuda.Ptr(first*p.width), g.Subset(items))
	}
	if err == nil {
		err = s.wait()
	}
	if err == nil {
		s.freeScratch()
	}
	return err
}

// expKernel chooses as the engine does for a batch, among this card's kernels of the machine's size.
func (s *stream) expKernel(shape batch.Shape) (*kernel, error) {
	c, forgone := s.card, &s.card.store.forgone
	shape.ModBits = s.kernel.Bits
	plan, ideal, err := (&Backend{cards: []*card{c}}).Plan(shape, s.strategy, time.Duration(forgone.Load()))
	if err != nil {
		return nil, err
	}
	k, err := c.choose(shape, plan.Strategy)
	if err == nil && k.Bits != shape.ModBits {
		k, err = c.choose(shape, batch.Warp)
	}
	if err != nil {
		return nil, err
	}
	if plan.Setup > 0 {
		forgone.Store(0)
	}
	forgone.Add(int64(plan.Time - ideal))
	return c.ready(s.ctx, k)
}

// expScratch returns the items in a chunk and the memory for one, halving them until that is to be had.
func (s *stream) expScratch(p *program) (chunk int, base cuda.Ptr, err error) {
	err = fmt.Errorf("the memory limit is %d bytes", s.card.limit)
	for room := max(4*s.Size().Room, min(p.layout(1).end, int(s.card.limit))); ; room = p.layout(chunk).end - 1 {
		// A few small items take no more than one does. Below that, only a narrower window saves memory.
		if least := p.layout(1).end; chunk > 0 && room >= least {
			room = max(room/2, least)
		}
		if chunk = p.fit(room); chunk == 0 {
			cause := fmt.Errorf("%s needs %d bytes at the least: %w", p.kernel.Name, p.layout(1).end, err)
			return 0, 0, &device.Fault{Device: s.card.Ordinal, Kind: device.ErrOutOfMemory, Cause: cause}
		}
		if base, err = s.borrow(p.layout(chunk).end); !s.card.outOfMemory(err) {
			return chunk, base, err
		}
	}
}

// expChunk uploads all but the bases, for which the job has one placeholder, and points the kernels at z.
func (s *stream) expChunk(p *program, base, z cuda.Ptr, chunk *batch.Group) error {
	places := p.layout(chunk.Count)
	staging, err := s.stage(places.out)
	if err == nil {
		err = p.pack(s.ctx, staging, places, chunk)
	}
	if err == nil {
		err = s.push(base, staging)
	}
	inPlace, stepTime := *p, p.stepTime(chunk.Count)
	inPlace.oneX, places.x, places.out = false, int(z-base), int(z-base)
	most := max(1, int(launchTime/max(1, stepTime)))
	for first := 0; first < p.steps() && err == nil; first += most {
		last := min(first+most, p.steps())
		err = s.launch(time.Duration(last-first)*stepTime, inPlace.launches(base, places, chunk.Count, first, last)...)
	}
	return err
}
