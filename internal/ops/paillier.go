package ops

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/resident"
)

// Decrypt sets a packed out to the Paillier plaintexts of z·factor, for a modulus n². No item of z has failed.
// It reports the items that are no ciphertexts, and stores nothing for those. The caller wipes out, also after an error.
func (z *Vector) Decrypt(ctx context.Context, out batch.Column, factor *big.Int, key *batch.Paillier) (refused []bool, err error) {
	err = z.Read(ctx, func(ctx context.Context, ring *resident.Ring, x []*resident.Value) error {
		refused = make([]bool, x[0].Len())
		return ring.Plain(ctx, x[0], factor, func(first int, ciphertexts batch.Column) error {
			job := &batch.Job{Op: batch.ModExpSecret, X: ciphertexts, Out: out}
			job.Out.Data = out.Data[first*out.Width:][:ciphertexts.Len()*out.Width]
			return z.slot.owner.engine.decrypt(ctx, job, key, refused[first:])
		})
	})
	return refused, err
}

func (e *Engine) decrypt(ctx context.Context, job *batch.Job, key *batch.Paillier, refused []bool) error {
	refuse := func(items []int) {
		for _, i := range items {
			refused[i] = true
		}
	}
	shape := key.Factors.Shape(job.Len())
	g := job.NewGroup(shape)
	var offers []engine.Offer
	if e.mayUseGPU(job) {
		offers = e.allowed(e.gpu.DecryptOffers(g, key, refuse), forcedOrRefused)
	} else {
		offers = e.appendCPUOffers(nil, shape, func(estimate cpu.Estimate) runFunc {
			return func(ctx context.Context, items []int) ([]int, error) {
				failed, err := e.cpu.Decrypt(ctx, g.Subset(items), key, estimate.Strategy)
				refuse(failed)
				return allOrNone(items, err)
			}
		})
	}
	return e.engine.Dispatch(ctx, e.costingAs("Paillier", shape), g.Items, offers...)
}
