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

	// forgoes is the time that the GPU would save if it were already set up.
	forgoes time.Duration
	// fault is why the GPU, which was there at first, could not be considered.
	fault error
}

// Choose returns how a group of odd moduli would run now.
//
// Setting up a GPU or a kernel is paid once, and no single batch may be worth
// it. So the CPU keeps the work until the time lost by that, over all batches so
// far, would have paid for the set-up. Whatever batches follow, that loses at
// most the set-up's time once more.
func (e *Engine) Choose(shape batch.Shape) (Choice, error) {
	strategy := e.config.Strategy
	if e.gpu == nil {
		plan, err := e.cpu.Plan(shape, strategy)
		if err != nil {
			return Choice{}, fmt.Errorf("%w; no GPU is in use: %w", err, e.noGPU)
		}
		return Choice{Backend: CPU, Plan: plan}, nil
	}

	plan, err := e.gpu.Plan(shape, strategy)
	_, fault := errors.AsType[*device.Fault](err)
	if e.config.Backend == CUDA || strategy != batch.Auto && !fault {
		return Choice{Backend: CUDA, Plan: plan}, err
	}
	onCPU, cpuErr := e.cpu.Plan(shape, batch.Auto)
	choice := Choice{Backend: CPU, Plan: onCPU}
	if fault {
		choice.fault = err
	}
	if err != nil {
		return choice, cpuErr
	}
	choice.forgoes = max(0, onCPU.Time-plan.Time)
	if choice.forgoes > 0 && choice.forgoes+time.Duration(e.forgone.Load()) > plan.Setup {
		return Choice{Backend: CUDA, Plan: plan}, nil
	}
	return choice, cpuErr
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
