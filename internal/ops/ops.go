// Package ops joins the operations to the engine. Each has a file here, in which it validates
// its input, collects the offers of the GPU and the CPU, and has the engine dispatch them.
// The public packages are thin layers over it.
package ops

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu"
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

	parcels engine.Gatherer[batch.Form, *batch.Parcel]
	roots   engine.Gatherer[rootsForm, *cpu.RootsCall]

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
	e.parcels = engine.Gatherer[batch.Form, *batch.Parcel]{Engine: e.engine, Run: e.runParcels, Discard: (*batch.Parcel).Release}
	e.roots = engine.Gatherer[rootsForm, *cpu.RootsCall]{Engine: e.engine, Run: e.runRootsCalls}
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
	Cards     gpu.Stats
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
