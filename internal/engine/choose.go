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
	// Provisional says that more such groups may come to run in another way.
	Provisional bool

	// modelled is the time before experience corrected it, or 0 if none is to be gathered.
	modelled time.Duration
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
	if !e.opened() {
		return Choice{}, errNotOpened
	}
	strategy := e.config.Strategy
	if e.gpu == nil {
		choice, err := e.chooseOnCPU(shape, strategy)
		if err != nil {
			return Choice{}, fmt.Errorf("%w; no GPU is in use: %w", err, e.noGPU)
		}
		return choice, nil
	}

	forgone := time.Duration(e.forgone.Load())
	plan, ideal, err := e.gpu.Plan(shape, strategy, forgone)
	_, fault := errors.AsType[*device.Fault](err)
	choice := Choice{Backend: CUDA, Plan: plan}
	if e.config.Backend == Either && (strategy == batch.Auto || fault) {
		onCPU, cpuErr := e.chooseOnCPU(shape, batch.Auto)
		if onCPU.fault = err; err != nil {
			return onCPU, cpuErr
		}
		choice = e.expect(CUDA, shape, plan)
		ideal, _ = e.experience.correct(choice.way(), shape, ideal)
		if onCPU.Time <= choice.Cost(forgone) {
			choice = onCPU
		}
	}
	choice.forgoes = max(0, choice.Time-ideal)
	choice.Provisional = choice.Provisional || choice.forgoes > choice.Time/50
	return choice, err
}

// chooseOnCPU starts with the model's choice. The other strategy takes over only where
// it promises clearly more, as when Fine's cores prove slow to wake.
func (e *Engine) chooseOnCPU(shape batch.Shape, strategy batch.Strategy) (Choice, error) {
	const clearly = 0.95
	plan, err := e.cpu.Plan(shape, strategy)
	if err != nil || strategy != batch.Auto {
		return Choice{Backend: CPU, Plan: plan}, err
	}
	other, unserved := e.cpu.Plan(shape, batch.Coarse+batch.Fine-plan.Strategy)
	if unserved != nil && e.gpu == nil {
		return Choice{Backend: CPU, Plan: plan}, nil
	}
	choice := e.expect(CPU, shape, plan)
	if unserved == nil && !choice.Provisional {
		if rival := e.expect(CPU, shape, other); float64(rival.Time) < clearly*float64(choice.Time) {
			return rival, nil
		}
	}
	return choice, nil
}

// expect returns a back end's plan as a choice, with the time that experience suggests.
func (e *Engine) expect(backend Backend, shape batch.Shape, plan batch.Plan) Choice {
	choice, known := Choice{Backend: backend, Plan: plan, modelled: plan.Time}, false
	choice.Time, known = e.experience.correct(choice.way(), shape, plan.Time)
	choice.Provisional = !known
	return choice
}

func (c Choice) way() way {
	switch {
	case c.Backend == CUDA:
		return onGPU
	case c.Strategy == batch.Fine:
		return fineOnCPU
	}
	return coarseOnCPU
}

// timed carries out a choice, and learns from its time if nothing else ran meanwhile.
func (e *Engine) timed(shape batch.Shape, choice Choice, run func() error) error {
	number, start := e.begun.Add(1), time.Now()
	alone := e.ended.Load() == number-1
	defer e.ended.Add(1)
	err := run()
	if err == nil && alone && e.begun.Load() == number && choice.modelled > 0 && choice.Setup == 0 {
		e.experience.learn(choice.way(), shape, choice.modelled, time.Since(start))
	}
	return err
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
