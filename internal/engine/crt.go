package engine

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
)

// Roots is RSA's private operation. The job describes the public one, as
// ModExpSecret on at least one number below the key's modulus, and gets each x's root
// in place of its power. Its output must not be an operand.
//
// It returns the items whose root did not give x back, and leaves their slots alone.
func (e *Engine) Roots(ctx context.Context, job *batch.Job, key *batch.CRT) (wrong []int, err error) {
	err = e.call(ctx, func(ctx context.Context) error {
		split, err := job.Split(ctx, e.config.Limits)
		if err != nil {
			return err
		}
		shape := key.Shape(job.Len())
		choice, err := e.commit(&batch.Group{Shape: shape})
		if err != nil {
			return err
		}
		return e.timed(shape, choice, func() (err error) {
			wrong, err = e.roots(ctx, split.Groups[0], key, choice)
			return err
		})
	})
	return wrong, err
}

func (e *Engine) roots(ctx context.Context, g *batch.Group, key *batch.CRT, choice Choice) (wrong []int, err error) {
	strategy := choice.Strategy
	if choice.Backend == CUDA {
		if wrong, err = e.gpu.Roots(ctx, g, key, choice.Strategy); err == nil {
			e.gpuItems.Add(int64(g.Count))
		}
		if !e.fallsBack(err, g.Count) {
			return wrong, err
		}
		strategy = batch.Auto
	}
	if wrong, err = e.cpu.Roots(ctx, g, key, strategy); err == nil {
		e.cpuItems.Add(int64(g.Count))
	}
	return wrong, err
}
