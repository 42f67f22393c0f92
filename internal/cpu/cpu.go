// Package cpu is the back end that needs no GPU. Its kernels are math/big, long division, a
// portable Montgomery one, and a coarse and a fine one on AVX2 or AVX-512 IFMA.
package cpu

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

var errNoFine = fmt.Errorf("%w: on a CPU the %s strategy needs AVX2", batch.ErrUnsupported, batch.Fine)

// Backend runs groups on all cores. It is safe for concurrent use.
// The zero value has the portable kernels alone.
type Backend struct {
	vectors *vectorAlgorithms
	// vectorsOnly leaves the portable kernels nothing but even moduli.
	vectorsOnly bool
}

// New returns the fastest back end that this processor can run.
func New() *Backend {
	b := forced.Load()
	for i := 0; b == nil; i++ {
		b, _ = Multipliers[i].backend()
	}
	return b
}

// An Estimate says how the CPU would run a group, and how long that would take.
type Estimate struct {
	// Strategy is never Auto.
	Strategy batch.Strategy
	// Kernel names the code that would run, for people.
	Kernel string
	// Time is the predicted duration of the run.
	Time time.Duration

	algorithm *algorithm
}

// Run computes a group of the estimated shape, or a part of one. It fails only when ctx is done.
func (e Estimate) Run(ctx context.Context, g *batch.Group) error {
	return e.algorithm.offer(g.Shape).run(ctx, g)
}

// Estimate is for a group of odd moduli. A strategy that cannot serve gives [batch.ErrUnsupported].
func (b *Backend) Estimate(s batch.Shape, strategy batch.Strategy) (Estimate, error) {
	o, err := b.choose(s, strategy)
	if err != nil {
		return Estimate{}, err
	}
	return o.estimate(), nil
}

// Estimates yields one for each strategy that can serve a group of odd moduli. The first is Auto's.
func (b *Backend) Estimates(s batch.Shape) iter.Seq[Estimate] {
	return func(yield func(Estimate) bool) {
		first := b.coarse(s)
		if b.vectors == nil {
			yield(first.estimate())
			return
		}
		second := b.vectors.fine.offer(s)
		if second.time < first.time {
			first, second = second, first
		}
		if yield(first.estimate()) {
			yield(second.estimate())
		}
	}
}

// EstimateEven is [Backend.Estimate] for a group of even moduli.
func EstimateEven(s batch.Shape) Estimate { return dividing(s).estimate() }

// Run computes a group. A group of even moduli is served whatever the strategy.
// With a strategy that can serve, Run fails only when ctx is done.
func (b *Backend) Run(ctx context.Context, g *batch.Group, strategy batch.Strategy) error {
	if g.Even {
		return dividing(g.Shape).run(ctx, g)
	}
	o, err := b.choose(g.Shape, strategy)
	if err != nil {
		return err
	}
	return o.run(ctx, g)
}

// choose compares the kernels' times on the reference processor, so a shape gets
// the same kernel on every call with the same GOMAXPROCS.
func (b *Backend) choose(s batch.Shape, strategy batch.Strategy) (offer, error) {
	switch {
	case strategy != batch.Auto && strategy != batch.Coarse && strategy != batch.Fine:
		return offer{}, fmt.Errorf("%w: a CPU has no %s strategy", batch.ErrUnsupported, strategy)
	case strategy == batch.Fine && b.vectors == nil:
		return offer{}, errNoFine
	case strategy == batch.Fine:
		return b.vectors.fine.offer(s), nil
	case strategy == batch.Coarse || b.vectors == nil:
		return b.coarse(s), nil
	}
	return faster(b.coarse(s), b.vectors.fine.offer(s)), nil
}

// coarse returns the best offer that gives each item a lane of a vector, or a core.
func (b *Backend) coarse(s batch.Shape) offer {
	switch {
	case b.vectors == nil:
		return portable(s)
	case b.vectorsOnly:
		return b.vectors.coarseOffer(s)
	}
	return faster(b.vectors.coarseOffer(s), portable(s))
}

// portable returns the best offer that gives each item a core's ordinary multiplier.
func portable(s batch.Shape) offer {
	switch {
	case s.Op == batch.ModMul:
		return dividing(s)
	case s.Op == batch.ModExpSecret:
		return portableMont.offer(s)
	case nat.HasAssembly() || needsInterruptibleLoop(s):
		// Without assembly, the Montgomery kernel beats only that loop.
		return faster(dividing(s), portableMont.offer(s))
	}
	return mathBig.offer(s)
}

// dividing returns the best offer that serves any public modulus.
func dividing(s batch.Shape) offer {
	if !nat.HasAssembly() {
		return mathBig.offer(s)
	}
	return faster(mathBig.offer(s), longDivision.offer(s))
}
