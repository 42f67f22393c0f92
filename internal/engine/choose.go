package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
)

// Choice is where and how a group runs.
type Choice struct {
	Backend Backend // never Either
	batch.Plan

	// forgoes is the time that would be saved if every kernel were already set up.
	forgoes time.Duration
	// fault is why the GPU, which was there at first, could not be considered.
	fault error
}

// Choose returns how a group of odd moduli would run now.
//
// Setting up a GPU or a kernel is paid once, and no single batch may be worth
// it. So what is ready keeps the work until the time lost by that, over all
// batches so far, would have paid for the set-up. Whatever batches follow, that
// loses at most the set-up's time once more.
func (e *Engine) Choose(shape batch.Shape) (Choice, error) {
	strategy := e.config.Strategy
	if e.gpu == nil {
		plan, err := e.cpu.Plan(shape, strategy)
		if err != nil {
			return Choice{}, fmt.Errorf("%w; no GPU is in use: %w", err, e.noGPU)
		}
		return Choice{Backend: CPU, Plan: plan}, nil
	}

	forgone := time.Duration(e.forgone.Load())
	plan, ideal, err := e.gpu.Plan(shape, strategy, forgone)
	_, fault := errors.AsType[*device.Fault](err)
	choice := Choice{Backend: CUDA, Plan: plan}
	if e.config.Backend == Either && (strategy == batch.Auto || fault) {
		onCPU, cpuErr := e.cpu.Plan(shape, batch.Auto)
		if err != nil {
			return Choice{Backend: CPU, Plan: onCPU, fault: err}, cpuErr
		}
		if onCPU.Time <= plan.Cost(forgone) {
			choice = Choice{Backend: CPU, Plan: onCPU}
		}
	}
	choice.forgoes = max(0, choice.Time-ideal)
	return choice, err
}

// commit is Choose for a group that is about to run.
func (e *Engine) commit(g *batch.Group) (Choice, error) {
	if g.Even {
		return Choice{Backend: CPU}, nil
	}
	choice, err := e.Choose(g.Shape)
	if choice.fault != nil {
		e.fallbacks.Add(1)
		e.config.Logger.Debug("montgpu: the GPU has failed; running on the CPU", "items", g.Count, "cause", choice.fault)
	}
	if choice.Backend == CUDA && choice.Setup > 0 {
		e.forgone.Store(0)
	}
	e.forgone.Add(int64(choice.forgoes))
	return choice, err
}
