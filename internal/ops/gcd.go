package ops

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
)

// appendGCDOffers adds the ways to compute a group of ModInverse, GCD or Jacobi.
// Each back end has one kernel for them, whatever the strategy.
func (e *Engine) appendGCDOffers(offers []engine.Offer, g *batch.Group) []engine.Offer {
	estimate := cpu.EstimateGCD(g.Shape)
	offers = append(offers, e.cpuOffer(estimate, func(ctx context.Context, items []int) ([]int, error) {
		err := estimate.Run(ctx, g.Part(items))
		if g.Job.Interim {
			err = e.countAsHosts(items, err)
		}
		return allOrNone(items, err)
	}))
	if e.gpu != nil {
		offers = append(offers, e.gpu.GCDOffer(g))
	}
	return offers
}

// invert is [batch.Invert] on either back end, for valid items.
func (e *Engine) invert(ctx context.Context, x, m []*big.Int) ([]*big.Int, error) {
	job := &batch.Job{Op: batch.ModInverse, Interim: true, X: batch.Column{Ints: x}, M: batch.Column{Ints: m}}
	job.Out.Ints = make([]*big.Int, len(x))
	_, err := e.run(ctx, job)
	return job.Out.Ints, err
}
