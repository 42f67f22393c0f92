package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
)

const (
	// A call is small if it has at most so many items, which take about so many bytes at the most.
	smallItems = 64
	smallBytes = 64 << 10
	// gatheredBytes bounds a batch of small calls.
	gatheredBytes = 16 << 20
	// leastGathered is the bit products of about 20 µs on a core. Less is done sooner than a caller sleeps and wakes.
	leastGathered = 1 << 27
	// gcdAsExponent is about the length of an exponent that takes as long as a GCD.
	gcdAsExponent = 64
)

// runOrGather runs a group of a public call. If it is small and the engine is crowded, it joins those of other calls.
func (e *Engine) runOrGather(ctx context.Context, g *batch.Group) error {
	if !e.mayGather(g.Shape) {
		return e.runGroup(ctx, g)
	}
	crowded := e.engine.Enter(g.Count)
	defer e.engine.Leave(g.Count)
	if !crowded {
		return e.runGroup(ctx, g)
	}
	return e.gather(ctx, g)
}

// gather has a group whose operands are on the host run together with others.
func (e *Engine) gather(ctx context.Context, g *batch.Group) error {
	form := g.Form()
	bounds := engine.DefaultBounds
	bounds.Items = min(bounds.Items, gatheredBytes/form.ItemBytes())
	parcel := g.Parcel(form)
	owned, err := e.parcels.Submit(ctx, form, bounds, parcel, g.Count)
	if owned {
		defer parcel.Release()
	}
	if err == nil {
		g.Deliver(parcel)
	}
	return err
}

// mayGather leaves a forced strategy alone, which might serve each call and not their moduli together.
func (e *Engine) mayGather(s batch.Shape) bool {
	if s.Count > smallItems || s.Count*(3*s.ModBits+s.ExpBits) > 8*smallBytes || e.config.Strategy != batch.Auto {
		return false
	}
	steps := int64(s.ExpBits)
	if s.Op.FindsGCD() {
		steps = gcdAsExponent
	}
	return e.config.Backend == engine.CUDA || int64(s.ModBits)*int64(s.ModBits)*steps >= leastGathered
}

func (e *Engine) runParcels(ctx context.Context, form batch.Form, parcels []*batch.Parcel) error {
	return batch.RunParcels(form, parcels, func(job *batch.Job) ([]batch.Failure, error) { return e.run(ctx, job) })
}
