package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
)

// gcdOffers returns the ways to compute a group of ModInverse, GCD or Jacobi.
// Each back end has one kernel for them, whatever the strategy.
func (e *Engine) gcdOffers(g *batch.Group) []engine.Offer {
	offer := plannedOnCPU(cpu.PlanGCD(g.Shape), func(ctx context.Context, items []int) error {
		return cpu.RunGCD(ctx, g.Subset(items))
	})
	if e.gpu == nil {
		return []engine.Offer{offer}
	}
	return []engine.Offer{offer, e.gpu.GCDOffer(g)}
}
