// Package ops joins the operations to the engine. Each has a file here, in which it validates
// its input, collects the offers of the GPU and the CPU, and has the engine dispatch them.
// The public packages are thin layers over it.
package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu"
	"github.com/montgpu/montgpu/internal/gpu/card"
)

// Config is the public configuration, checked and with its defaults filled in.
type Config struct {
	Backend     engine.Backend
	Strategy    batch.Strategy
	Driver      device.Driver
	Devices     []int
	MemoryLimit int64
	Limits      batch.Limits
	Logger      *slog.Logger
}

// Engine is an [engine.Engine] with its back ends. It is safe for concurrent use.
// The public Engine is defined as this type, so it has no exported or embedded field.
type Engine struct {
	config Config
	engine *engine.Engine
	cpu    *cpu.Backend
	gpu    *gpu.Backend // nil if there is none, and noGPU says why
	noGPU  error

	hostItems atomic.Int64
}

// Open looks for GPUs, unless the CPU is forced, and starts none of them yet.
func Open(config Config) (*Engine, error) {
	e := &Engine{config: config, cpu: cpu.New(), noGPU: errors.New("the CPU back end was asked for")}
	release := func() error { return nil }
	if config.Backend != engine.CPU {
		devices, err := device.Find(config.Driver, config.Devices)
		e.noGPU = err
		switch {
		case err == nil:
			e.gpu = gpu.New(config.Driver, devices, config.MemoryLimit)
			release = e.gpu.Close
		case config.Backend == engine.CUDA || len(config.Devices) > 0:
			return nil, err
		default:
			config.Logger.Info("montgpu: no GPU to use; running on the CPU", "cause", err)
		}
	}
	e.engine = engine.New(config.Backend, config.Logger, release)
	return e, nil
}

// opened returns the engine, or nil for a nil or zero Engine, which refuses every call.
func (e *Engine) opened() *engine.Engine {
	if e == nil {
		return nil
	}
	return e.engine
}

// Close is [engine.Engine.Close].
func (e *Engine) Close() error { return e.opened().Close() }

// Do is [engine.Engine.Do].
func (e *Engine) Do(ctx context.Context, f func(context.Context) error) error {
	return e.opened().Do(ctx, f)
}

// Call is [engine.Engine.Call].
func (e *Engine) Call(ctx context.Context, f func(context.Context) error) error {
	return e.opened().Call(ctx, f)
}

// Own is [engine.Engine.Own].
func (e *Engine) Own(c io.Closer) { e.engine.Own(c) }

// Disown is [engine.Engine.Disown].
func (e *Engine) Disown(c io.Closer) { e.engine.Disown(c) }

// Count is [engine.Engine.Count].
func (e *Engine) Count(onGPU bool, results int) { e.engine.Count(onGPU, results) }

// Limits returns the bounds on the engine's input.
func (e *Engine) Limits() batch.Limits {
	if e.opened() == nil {
		return batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits}
	}
	return e.config.Limits
}

// Stats counts what an engine has done and holds.
type Stats struct {
	engine.Stats
	HostItems int64
	Cards     card.Stats
}

// Stats returns the counters.
func (e *Engine) Stats() (s Stats) {
	if e.opened() == nil {
		return s
	}
	s.Stats, s.HostItems = e.engine.Stats(), e.hostItems.Load()
	if e.gpu != nil {
		s.Cards = e.gpu.Stats()
	}
	return s
}

// cpuStrategy returns the configured strategy, unless that is the GPU's.
func (e *Engine) cpuStrategy() batch.Strategy {
	if e.gpu != nil {
		return batch.Auto
	}
	return e.config.Strategy
}

// cpuGrain is how many items fill the vector registers of a core.
const cpuGrain = 8

// leastRivalTime is the shortest work for which the CPU offers a second strategy.
// To time and compare two would cost shorter work more than it could gain.
const leastRivalTime = 10 * time.Microsecond

// runFunc is an offer's Run.
type runFunc = func(ctx context.Context, items []int) (left []int, err error)

// appendCPUOffers adds the CPU's ways to do what costs as much as a shape: the model's choice,
// and the other strategy if that serves too. With the GPU forced there are none.
func (e *Engine) appendCPUOffers(offers []engine.Offer, s batch.Shape, runOf func(cpu.Plan) runFunc) []engine.Offer {
	if e.config.Backend == engine.CUDA {
		return offers
	}
	plan, err := e.cpu.Plan(s, e.cpuStrategy())
	if err != nil {
		return append(offers, engine.Offer{Backend: engine.CPU, Err: fmt.Errorf("%w; no GPU is in use: %w", err, e.noGPU)})
	}
	offers = append(offers, e.plannedOnCPU(plan, runOf(plan)))
	if e.cpuStrategy() == batch.Auto && plan.Time >= leastRivalTime {
		if other, err := e.cpu.Plan(s, batch.Coarse+batch.Fine-plan.Strategy); err == nil {
			offers = append(offers, e.plannedOnCPU(other, runOf(other)))
		}
	}
	return offers
}

// plannedOnCPU returns the offer of a plan, whose `run` can take any part of the items.
func (e *Engine) plannedOnCPU(plan cpu.Plan, run runFunc) engine.Offer {
	offer := engine.Offer{Backend: engine.CPU, Method: int(plan.Strategy), Kernel: plan.Kernel, Time: plan.Time, Run: run}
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
