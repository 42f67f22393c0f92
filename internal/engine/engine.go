// Package engine takes a job through validation, grouping and planning to the
// back ends. The public packages are thin layers over it.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu"
)

// Backend says where work may run. The values are those of the public type.
type Backend int

// The choices of back end.
const (
	Either Backend = iota
	CUDA
	CPU
)

// ErrClosed is the result of a call that came after Close, or was ended by it.
var ErrClosed = errors.New("the engine is closed")

// errNotOpened is the result of a call on a nil or zero Engine.
var errNotOpened = fmt.Errorf("%w: it did not come from Open", ErrClosed)

// concurrentGroups bounds the groups of one job that run at once. A mixed batch
// has many small groups, none of which fills a GPU.
const concurrentGroups = 16

// Config is the public configuration, checked and with its defaults filled in.
type Config struct {
	Backend     Backend
	Strategy    batch.Strategy
	Driver      device.Driver
	Devices     []int
	MemoryLimit int64
	Limits      batch.Limits
	Logger      *slog.Logger
}

// Engine runs jobs. It is safe for concurrent use.
type Engine struct {
	config Config
	cpu    *cpu.Backend
	gpu    *gpu.Backend // nil if there is none, and noGPU says why
	noGPU  error

	// forgone is the time that the GPU would have saved, had it been set up.
	forgone    atomic.Int64
	experience experience
	// begun and ended count groups.
	begun, ended atomic.Int64

	gpuItems, cpuItems, hostItems, fallbacks atomic.Int64

	owned   owned
	life    context.Context
	end     context.CancelFunc
	running sync.RWMutex // each call holds it shared, so that Close can wait for them all
	closing func() error
}

// Open looks for GPUs, unless the CPU is forced, and starts none of them yet.
func Open(config Config) (*Engine, error) {
	e := &Engine{config: config, cpu: cpu.New(), noGPU: errors.New("the CPU back end was asked for")}
	if config.Backend != CPU {
		devices, err := device.Find(config.Driver, config.Devices)
		switch e.noGPU = err; {
		case err == nil:
			e.gpu = gpu.New(config.Driver, devices, config.MemoryLimit)
		case config.Backend == CUDA || len(config.Devices) > 0:
			return nil, err
		default:
			config.Logger.Info("montgpu: no GPU to use; running on the CPU", "cause", err)
		}
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.closing = sync.OnceValue(e.close)
	return e, nil
}

func (e *Engine) opened() bool { return e != nil && e.life != nil }

// Close ends the calls in progress, waits for them, and releases the GPUs.
func (e *Engine) Close() error {
	if !e.opened() {
		return nil
	}
	return e.closing()
}

func (e *Engine) close() error {
	e.end()
	e.running.Lock()
	defer e.running.Unlock()
	err := e.owned.close()
	if e.gpu == nil {
		return err
	}
	return errors.Join(err, e.gpu.Close())
}

// Limits returns the bounds on the engine's input.
func (e *Engine) Limits() batch.Limits {
	if !e.opened() {
		return batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits}
	}
	return e.config.Limits
}

// Run computes every valid item of a job and returns the others. After an error
// any slot of the job's output may or may not have been written.
func (e *Engine) Run(ctx context.Context, job *batch.Job) (failures []batch.Failure, err error) {
	err = e.call(ctx, func(ctx context.Context) error {
		failures, err = e.run(ctx, job)
		return err
	})
	if err != nil {
		return nil, err
	}
	return failures, nil
}

// call runs f while the engine is open, under a context that Close cancels.
func (e *Engine) call(ctx context.Context, f func(context.Context) error) error {
	if !e.opened() {
		return errNotOpened
	}
	if !e.running.TryRLock() {
		return ErrClosed
	}
	defer e.running.RUnlock()
	if e.life.Err() != nil {
		return ErrClosed
	}
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()

	err := f(call)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && e.life.Err() != nil:
		return ErrClosed
	}
	return err
}

func (e *Engine) run(ctx context.Context, job *batch.Job) ([]batch.Failure, error) {
	split, err := job.Split(ctx, e.config.Limits)
	if err != nil {
		return nil, err
	}
	if split.Groups, err = e.runUneven(ctx, split.Groups); err != nil {
		return nil, err
	}
	// Everything is planned first, so that a batch that cannot be served is refused at once.
	choices := make([]Choice, len(split.Groups))
	for i, g := range split.Groups {
		if choices[i], err = e.commit(g); err != nil {
			return nil, err
		}
	}
	job.Advance(len(split.Failures))
	e.hostItems.Add(int64(split.Inverses))

	runGroup := func(ctx context.Context, i int) error {
		return e.timed(split.Groups[i].Shape, choices[i], func() error { return e.runGroup(ctx, split.Groups[i], choices[i]) })
	}
	if len(choices) == 1 {
		err = runGroup(ctx, 0)
	} else {
		groups, ctx := errgroup.WithContext(ctx)
		groups.SetLimit(concurrentGroups)
		for i := range choices {
			groups.Go(func() error { return runGroup(ctx, i) })
		}
		err = groups.Wait()
	}
	if err != nil {
		return nil, err
	}
	return split.Failures, nil
}

func (e *Engine) runGroup(ctx context.Context, g *batch.Group, choice Choice) error {
	if choice.Backend == CPU {
		return e.runOnCPU(ctx, g, choice.Strategy)
	}
	left, err := e.gpu.Run(ctx, g, choice.Strategy)
	e.gpuItems.Add(int64(g.Count - len(left)))
	if !e.fallsBack(err, len(left)) {
		return err
	}
	g = g.Subset(left)
	plan, err := e.cpu.Plan(g.Shape, batch.Auto)
	if err != nil {
		return err
	}
	return e.runOnCPU(ctx, g, plan.Strategy)
}

func (e *Engine) runOnCPU(ctx context.Context, g *batch.Group, strategy batch.Strategy) error {
	if err := e.cpu.Run(ctx, g, strategy); err != nil {
		return err
	}
	e.cpuItems.Add(int64(g.Count))
	if g.Even {
		e.hostItems.Add(int64(g.Count))
	}
	return nil
}

// Stats counts what an engine has done and holds.
type Stats struct {
	GPUItems, CPUItems, HostItems, Fallbacks int64
	gpu.Stats
}

// Stats returns the counters.
func (e *Engine) Stats() Stats {
	if !e.opened() {
		return Stats{}
	}
	s := Stats{GPUItems: e.gpuItems.Load(), CPUItems: e.cpuItems.Load(), HostItems: e.hostItems.Load(), Fallbacks: e.fallbacks.Load()}
	if e.gpu != nil {
		s.Stats = e.gpu.Stats()
	}
	return s
}
