package ops

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/num/ecm"
)

// Curves runs so many of a job's curves, or until its Take has had enough. It must be called within [Engine.Do].
func (e *Engine) Curves(ctx context.Context, job *ecm.Job, count int) error {
	offers := []engine.Offer{{
		Backend: engine.CPU,
		Time:    e.cpu.CurvesTime(job, count),
		Run:     func(ctx context.Context, items []int) ([]int, error) { return e.cpu.Curves(ctx, job, items) },
	}}
	if e.gpu != nil {
		offers = append(offers, e.gpu.CurveOffers(job, count)...)
	}
	// A run may stop early, so its time teaches nothing.
	situation := engine.Situation{Forced: e.config.Strategy != batch.Auto}
	return e.engine.Dispatch(ctx, situation, batch.SharedIndices(count), e.allowed(offers, forcedIfPossible)...)
}
