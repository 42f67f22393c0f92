package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
)

// Roots is RSA's private operation. The job describes the public one, as
// ModExpSecret on at least one number below the key's modulus, and gets each x's root
// in place of its power. Its output must not be an operand.
//
// It returns the items whose root did not give x back, and leaves their slots alone.
func (e *Engine) Roots(ctx context.Context, job *batch.Job, key *batch.CRT) (wrong []int, err error) {
	withhold := func(items []int) { wrong = append(wrong, items...) }
	err = e.Do(ctx, func(ctx context.Context) error {
		split, err := job.Split(ctx, e.config.Limits)
		if err != nil {
			return err
		}
		g, shape := split.Groups[0], key.Factors.Shape(job.Len())
		offers := e.appendCPUOffers(nil, shape, func(estimate cpu.Estimate) runFunc {
			return func(ctx context.Context, items []int) ([]int, error) {
				failed, err := e.cpu.Roots(ctx, g.Subset(items), key, estimate.Strategy)
				withhold(failed)
				return allOrNone(items, err)
			}
		})
		if e.gpu != nil {
			offers = append(offers, e.gpu.RootOffers(g, key, withhold)...)
		}
		return e.engine.Dispatch(ctx, e.costingAs("RSA", shape), g.Items, e.allowed(offers, forcedOrRefused)...)
	})
	return wrong, err
}
