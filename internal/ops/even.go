package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
)

// appendEvenOffers adds the ways to compute a group of even moduli.
func (e *Engine) appendEvenOffers(offers []engine.Offer, g *batch.Group) []engine.Offer {
	estimate := cpu.EstimateEven(g.Shape)
	offers = append(offers, e.cpuOffer(estimate, func(ctx context.Context, items []int) ([]int, error) {
		return allOrNone(items, e.countAsHosts(items, estimate.Run(ctx, g.Part(items))))
	}))
	if e.gpu != nil {
		offers = append(offers, e.gpu.EvenOffers(g)...)
	}
	return e.allowed(offers, forcedIfPossible)
}

// countAsHosts counts some items in HostItems, unless their run has failed. It returns the run's error.
func (e *Engine) countAsHosts(items []int, err error) error {
	if err == nil {
		e.hostItems.Add(int64(len(items)))
	}
	return err
}
