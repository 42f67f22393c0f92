package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/parallel"
)

// concurrentGroups bounds the groups of one job that run at once. A mixed batch
// has many small groups, none of which fills a GPU.
const concurrentGroups = 16

// Run computes every valid item of a job and returns the others. After an error
// any slot of the job's output may or may not have been written.
func (e *Engine) Run(ctx context.Context, job *batch.Job) (failures []batch.Failure, err error) {
	err = e.Do(ctx, func(ctx context.Context) error {
		failures, err = e.runJob(ctx, job, (*Engine).runOrGather)
		return err
	})
	if err != nil {
		return nil, err
	}
	return failures, nil
}

// run is Run for a job that is part of a call.
func (e *Engine) run(ctx context.Context, job *batch.Job) ([]batch.Failure, error) {
	return e.runJob(ctx, job, (*Engine).runGroup)
}

// groupRunner is a method that computes a group. A bound one would cost each call an allocation.
type groupRunner func(*Engine, context.Context, *batch.Group) error

func (e *Engine) runJob(ctx context.Context, job *batch.Job, run groupRunner) ([]batch.Failure, error) {
	if job.Op == batch.ModExp {
		job.Invert = e.invert
	}
	split, err := job.Split(ctx, e.config.Limits)
	if err != nil {
		return nil, err
	}
	groups, err := e.cutUneven(ctx, split.Groups)
	if err != nil {
		return nil, err
	}
	// A batch that cannot be served is refused before any of it runs.
	for i := 0; len(groups) > 1 && i < len(groups); i++ {
		if _, err := e.choose(groups[i]); err != nil {
			return nil, err
		}
	}
	job.Advance(len(split.Failures))
	err = e.runGroups(ctx, groups, run)
	return job.Failures(split), err
}

func (e *Engine) runGroups(ctx context.Context, groups []*batch.Group, run groupRunner) error {
	if len(groups) == 1 {
		return run(e, ctx, groups[0])
	}
	batch.SideBySide(groups)
	return parallel.Limited(ctx, len(groups), concurrentGroups, func(ctx context.Context, i int) error { return run(e, ctx, groups[i]) })
}

func (e *Engine) runGroup(ctx context.Context, g *batch.Group) error {
	var room [2]engine.Offer // keeps the CPU's off the heap
	offers := e.appendOffers(room[:0], g)
	for i := range offers {
		offers[i].Interim = g.Job.Interim
		offers[i].PerResult = g.Job.PerResult
	}
	if e.gpu == nil {
		return e.engine.Dispatch(ctx, e.situation(g), g.Items, offers...)
	}
	var declined []int
	for i, offer := range offers {
		offers[i].Run = func(ctx context.Context, items []int) ([]int, error) {
			left, err := offer.Run(ctx, items)
			if err == nil {
				declined = append(declined, left...)
			}
			return left, err
		}
	}
	if err := e.engine.Dispatch(ctx, e.situation(g), g.Items, offers...); err != nil {
		return err
	}
	if len(declined) == 0 {
		return nil
	}
	// Whatever their moduli, the items that a kernel on residues has declined take one more pass.
	g = g.Subset(declined)
	g.Declined = true
	return e.runGroup(ctx, g)
}

// Plan returns how a group of odd moduli would run now. The choice's Method is a strategy.
func (e *Engine) Plan(shape batch.Shape) (engine.Choice, error) {
	if e.opened() == nil {
		return engine.Choice{}, engine.ErrNotOpened
	}
	return e.choose(&batch.Group{Shape: shape, Job: new(batch.Job)})
}

func (e *Engine) choose(g *batch.Group) (engine.Choice, error) {
	return e.engine.Choose(e.situation(g), e.appendOffers(nil, g)...)
}

func (e *Engine) situation(g *batch.Group) engine.Situation {
	if g.Even {
		return e.costingAs("even "+g.Op.String(), g.Shape)
	}
	return e.costingAs(g.Op.String(), g.Shape)
}

// costingAs describes an operation that costs what a group of some shape does.
func (e *Engine) costingAs(operation string, s batch.Shape) engine.Situation {
	moduli := s.Count
	if s.OneModulus {
		moduli = 1
	}
	sizes := [...]int{s.Count, moduli, s.ModBits, s.ExpBits}
	return engine.Situation{Operation: operation, Sizes: sizes, Forced: e.config.Strategy != batch.Auto}
}

// appendOffers adds the ways to compute a group.
func (e *Engine) appendOffers(offers []engine.Offer, g *batch.Group) []engine.Offer {
	if g.Op.FindsGCD() {
		return e.appendGCDOffers(offers, g)
	}
	if g.Even {
		return e.appendEvenOffers(offers, g)
	}
	if mayUseCPU(g.Job) {
		offers = e.appendCPUOffers(offers, g.Shape, func(estimate cpu.Estimate) runFunc {
			return func(ctx context.Context, items []int) ([]int, error) {
				return allOrNone(items, estimate.Run(ctx, g.Part(items)))
			}
		})
	}
	switch {
	case !e.mayUseGPU(g.Job):
		return offers
	case g.Declined:
		return e.allowed(append(offers, e.gpu.GroupOffers(g)...), forcedIfPossible)
	}
	return e.allowed(append(offers, e.gpu.GroupOffers(g)...), forcedOrRefused)
}
