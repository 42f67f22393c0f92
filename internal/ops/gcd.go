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
	offer := onCPU(func(ctx context.Context, items []int) error { return cpu.RunGCD(ctx, g.Subset(items)) })
	plan := cpu.PlanGCD(g.Shape)
	offer.Kernel, offer.Time = plan.Kernel, plan.Time
	return []engine.Offer{offer}
}
