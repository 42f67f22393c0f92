package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/num/ecm"
)

// maxCurveItems is more curves than any machine finishes in a leg.
const maxCurveItems = 1 << 20

// Curves runs a queue's searches to their ends. After each leg it calls `settle`, which
// must call [ecm.Queue.Settle]. It must be called within [Engine.Do].
//
// An offer's time is that of all the curves in sight, though it runs only a leg. So a GPU is
// started as soon as they pay for that, and takes over from the CPU when it is ready.
func (e *Engine) Curves(ctx context.Context, q *ecm.Queue, settle func() error) error {
	// A search may end early, so its time teaches nothing.
	situation := engine.Situation{Forced: e.config.Strategy != batch.Auto}
	useGPU := e.gpu != nil
	for q.Numbers() > 0 {
		offers := []engine.Offer{e.curvesOnCPU(q)}
		if useGPU {
			for _, offer := range e.gpu.CurveOffers(q) {
				offers = append(offers, onFailure(offer, func() { useGPU = false }))
			}
		}
		items := batch.SharedIndices(min(q.Curves(), maxCurveItems))
		if err := e.engine.Dispatch(ctx, situation, items, e.allowed(offers, forcedIfPossible)...); err != nil {
			return err
		}
		if err := settle(); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) curvesOnCPU(q *ecm.Queue) engine.Offer {
	wave := e.cpu.CurveWave(q)
	return engine.Offer{Backend: engine.CPU, Time: e.cpu.CurvesTime(q), Run: func(ctx context.Context, items []int) ([]int, error) {
		leg := q.Next(wave)
		err := e.cpu.RunCurves(ctx, leg)
		return leg.Left(items), err
	}}
}

// onFailure has an offer call `failed` if its run returns an error.
func onFailure(offer engine.Offer, failed func()) engine.Offer {
	run := offer.Run
	offer.Run = func(ctx context.Context, items []int) ([]int, error) {
		left, err := run(ctx, items)
		if err != nil {
			failed()
		}
		return left, err
	}
	return offer
}
