package ops

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
)

// Roots is RSA's private operation. The job describes the public one, as
// ModExpSecret on at least one number below the key's modulus, and gets each x's root
// in place of its power. Its output must not be an operand.
//
// It returns the items whose root did not give x back, and leaves their slots alone.
// A small call may be gathered with others, within some bounds.
func (e *Engine) Roots(ctx context.Context, job *batch.Job, key *batch.CRT, bounds engine.Bounds) (wrong []int, err error) {
	call := &cpu.RootsCall{Job: job, Key: key}
	err = e.Do(ctx, func(ctx context.Context) error {
		n := job.Len()
		if n > smallItems {
			return e.rootsOfOneKey(ctx, call)
		}
		crowded := e.engine.Enter(n)
		defer e.engine.Leave(n)
		if !crowded {
			return e.rootsOfOneKey(ctx, call)
		}
		_, err := e.roots.Submit(ctx, e.rootsFormOf(call, bounds), bounds, call, n)
		return err
	})
	return call.Wrong, err
}

// RootsWave returns a number whose multiples are the counts that [Engine.Roots] does most efficiently, in a batch of n.
func (e *Engine) RootsWave(key *batch.CRT, n int) int {
	if e.gpu == nil {
		return 1
	}
	return max(1, e.gpu.Wave(key.Factors.Shape(n)))
}

// rootsForm is what calls must share to be gathered: the lengths of their keys.
type rootsForm struct {
	primes             batch.Shape
	modBytes, expBytes int
	bounds             engine.Bounds
	// key is set only under a forced strategy, which might not serve several keys together.
	key *batch.CRT
}

func (e *Engine) rootsFormOf(call *cpu.RootsCall, bounds engine.Bounds) rootsForm {
	form := rootsForm{primes: call.Key.Factors.Shape(1), modBytes: call.Job.M.Width, expBytes: call.Job.Y.Width, bounds: bounds}
	if e.config.Strategy != batch.Auto {
		form.key = call.Key
	}
	return form
}

func (e *Engine) runRootsCalls(ctx context.Context, _ rootsForm, calls []*cpu.RootsCall) error {
	if slices.ContainsFunc(calls, func(c *cpu.RootsCall) bool { return c.Key != calls[0].Key }) {
		return cpu.RootsOfManyKeys(ctx, calls, func(job *batch.Job) error {
			_, err := e.run(ctx, job) // every modulus is odd, so no item fails
			return err
		})
	}
	return cpu.RootsAsOneCall(calls, func(all *cpu.RootsCall) error { return e.rootsOfOneKey(ctx, all) })
}

func (e *Engine) rootsOfOneKey(ctx context.Context, call *cpu.RootsCall) error {
	withhold := func(items []int) { call.Wrong = append(call.Wrong, items...) }
	split, err := call.Job.Split(ctx, e.config.Limits)
	if err != nil {
		return err
	}
	g, shape := split.Groups[0], call.Key.Factors.Shape(call.Job.Len())
	offers := e.appendCPUOffers(nil, shape, func(estimate cpu.Estimate) runFunc {
		return func(ctx context.Context, items []int) ([]int, error) {
			failed, err := e.cpu.Roots(ctx, g.Subset(items), call.Key, estimate.Strategy)
			withhold(failed)
			return allOrNone(items, err)
		}
	})
	if e.gpu != nil {
		offers = append(offers, e.gpu.RootOffers(g, call.Key, withhold)...)
	}
	return e.engine.Dispatch(ctx, e.costingAs("RSA", shape), g.Items, e.allowed(offers, forcedOrRefused)...)
}
