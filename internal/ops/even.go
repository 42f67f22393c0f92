package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
)

// evenOffers returns the ways to compute a group of even moduli. No strategy refuses one.
func (e *Engine) evenOffers(g *batch.Group) []engine.Offer {
	offers := []engine.Offer{plannedOnCPU(cpu.PlanEven(g.Shape), func(ctx context.Context, items []int) error {
		return e.countAsHosts(items, e.cpu.Run(ctx, g.Subset(items), batch.Auto))
	})}
	if e.gpu != nil {
		offers = append(offers, e.gpu.EvenOffers(g, e.config.Strategy)...)
	}
	return offers
}

// countAsHosts counts some items in HostItems, unless their run has failed. It returns the run's error.
func (e *Engine) countAsHosts(items []int, err error) error {
	if err == nil {
		e.hostItems.Add(int64(len(items)))
	}
	return err
}
