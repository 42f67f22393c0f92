package ops

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
)

// service says what becomes of work that a forced strategy cannot serve.
type service bool

const (
	// It is refused with [batch.ErrUnsupported]: powers and products modulo an odd number.
	forcedOrRefused service = true
	// It runs as under Auto: all other work.
	forcedIfPossible service = false
)

// allowed drops the GPU's offers that a forced strategy rules out. An offer's Method is its strategy.
func (e *Engine) allowed(offers []engine.Offer, s service) []engine.Offer {
	if e.config.Strategy == batch.Auto {
		return offers
	}
	isForced := func(o engine.Offer) bool {
		return o.Backend == engine.CUDA && o.Method == int(e.config.Strategy) && !o.Mixed
	}
	forced := slices.IndexFunc(offers, isForced)
	if forced < 0 || s == forcedIfPossible && errors.Is(offers[forced].Err, batch.ErrUnsupported) {
		return offers
	}
	return slices.DeleteFunc(offers, func(o engine.Offer) bool { return o.Backend == engine.CUDA && !isForced(o) })
}

// mayUseGPU reports whether a GPU can reach a job's bases.
func (e *Engine) mayUseGPU(job *batch.Job) bool {
	return e.gpu != nil && (job.X.Resident == nil || job.X.Resident.OnGPU)
}

// mayUseCPU is its counterpart.
func mayUseCPU(job *batch.Job) bool { return job.X.Resident == nil || !job.X.Resident.OnGPU }

// cpuGrain is how many items fill the vector registers of a core.
const cpuGrain = 8

// leastComparedTime is the shortest work for which the CPU offers a second strategy.
// To time and compare two would cost shorter work more than it could gain.
const leastComparedTime = 10 * time.Microsecond

// runFunc is an offer's Run.
type runFunc = func(ctx context.Context, items []int) (left []int, err error)

// appendCPUOffers adds the CPU's ways to do what costs as much as a shape: the model's choice first.
// With the GPU forced there are none. A forced strategy is the CPU's only if there is no GPU.
func (e *Engine) appendCPUOffers(offers []engine.Offer, s batch.Shape, runOf func(cpu.Estimate) runFunc) []engine.Offer {
	if e.config.Backend == engine.CUDA {
		return offers
	}
	if e.gpu == nil && e.config.Strategy != batch.Auto {
		estimate, err := e.cpu.Estimate(s, e.config.Strategy)
		if err != nil {
			return append(offers, engine.Offer{Backend: engine.CPU, Err: fmt.Errorf("%w; no GPU is in use: %w", err, e.noGPU)})
		}
		return append(offers, e.cpuOffer(estimate, runOf(estimate)))
	}
	for estimate := range e.cpu.Estimates(s) {
		offers = append(offers, e.cpuOffer(estimate, runOf(estimate)))
		if estimate.Time < leastComparedTime {
			break
		}
	}
	return offers
}

// cpuOffer returns the offer of an estimate, whose `run` can take any part of the items.
func (e *Engine) cpuOffer(estimate cpu.Estimate, run runFunc) engine.Offer {
	offer := engine.Offer{Backend: engine.CPU, Method: int(estimate.Strategy), Kernel: estimate.Kernel, Time: estimate.Time, Run: run}
	if e.gpu != nil { // nothing else takes over in mid-batch
		offer.Grain = cpuGrain * runtime.GOMAXPROCS(0)
	}
	return offer
}

// onCPU returns an offer that finishes all its items, or none.
func onCPU(run func(ctx context.Context, items []int) error) engine.Offer {
	return engine.Offer{Backend: engine.CPU, Run: func(ctx context.Context, items []int) ([]int, error) {
		return allOrNone(items, run(ctx, items))
	}}
}

// allOrNone returns what a run has left if an error costs it all its items.
func allOrNone(items []int, err error) (left []int, _ error) {
	if err != nil {
		return items, err
	}
	return nil, nil
}
