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
		choice = e.expect(CUDA, shape, plan)
		ideal, _ = e.experience.correct(CUDA, shape, ideal)
		if rival := e.expect(CPU, shape, onCPU); rival.Time <= choice.Cost(forgone) {
			choice = rival
		}
	}
	choice.forgoes = max(0, choice.Time-ideal)
	choice.Provisional = choice.Provisional || choice.forgoes > choice.Time/50
	return choice, err
}

// expect returns a back end's plan as a choice, with the time that experience suggests.
func (e *Engine) expect(backend Backend, shape batch.Shape, plan batch.Plan) Choice {
	choice, known := Choice{Backend: backend, Plan: plan, modelled: plan.Time}, false
	choice.Time, known = e.experience.correct(backend, shape, plan.Time)
	choice.Provisional = !known
	return choice
}

// timed carries out a choice, and learns from its time if nothing else ran meanwhile.
func (e *Engine) timed(shape batch.Shape, choice Choice, run func() error) error {
	number, start := e.begun.Add(1), time.Now()
	alone := e.ended.Load() == number-1
	defer e.ended.Add(1)
	err := run()
	if err == nil && alone && e.begun.Load() == number && choice.modelled > 0 && choice.Setup == 0 {
		e.experience.learn(choice.Backend, shape, choice.modelled, time.Since(start))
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
