package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/resident"
)

// SetByCRT sets z to secrets, one for each packed x. Modulo each of the key's factors, whose product is z's modulus,
// it is x to the power of that factor's exponent. Nothing here checks them: the caller must, before any leaves.
func (z *Vector) SetByCRT(ctx context.Context, x batch.Column, ready batch.Ready, key *batch.CRT) error {
	return z.Compute(ctx, func(ctx context.Context, ring *resident.Ring, _ []*resident.Value) (*resident.Value, error) {
		return ring.FillSecret(ctx, x.Len(), func(out batch.Column) error {
			return z.slot.owner.engine.raiseByCRT(ctx, &batch.Job{Op: batch.ModExpSecret, X: x, Out: out}, ready, key)
		})
	})
}

func (e *Engine) raiseByCRT(ctx context.Context, job *batch.Job, ready batch.Ready, key *batch.CRT) error {
	shape := key.Factors.Shape(job.Len())
	g := job.NewGroup(shape)
	var offers []engine.Offer
	if job.Out.Resident.OnGPU {
		offers = e.allowed(e.gpu.CRTOffers(g, ready, key), forcedOrRefused)
	} else {
		offers = e.appendCPUOffers(nil, shape, func(plan cpu.Estimate) runFunc {
			return func(ctx context.Context, items []int) ([]int, error) {
				return allOrNone(items, e.cpu.RaiseByCRT(ctx, g.Subset(items), ready, key, plan.Strategy))
			}
		})
	}
	for i := range offers {
		offers[i].Interim = true
	}
	return e.engine.Dispatch(ctx, e.costingAs("Paillier", shape), g.Items, offers...)
}
