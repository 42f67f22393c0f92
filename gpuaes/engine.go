package gpuaes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/aesgpu"
	"github.com/montgpu/montgpu/internal/device"
)

// Engine owns a device. It is safe for concurrent use: calls take turns on the
// device, and under [Auto] a call that finds it busy runs on the CPU.
// Get one from [Open].
type Engine struct {
	config   Config
	finder   *finder
	maxChunk int
	model    *model

	// turn is held to start, use or close the GPU.
	turn               chan struct{}
	gpu                atomic.Pointer[aesgpu.GPU]
	name               atomic.Pointer[string]
	closed, abandoned  atomic.Bool
	gpuBytes, cpuBytes atomic.Int64
}

// finder finds devices through either API.
type finder struct {
	cuda   device.Driver
	openCL func(index int) (aesgpu.Device, error)
}

// Open returns an engine. A forced back end starts its device now, or fails with
// [ErrNoDevice]. [Auto] starts one when that would have paid for itself.
func Open(config Config) (*Engine, error) { return open(config, device.CUDA{}, aesgpu.MaxChunk) }

func open(config Config, driver device.Driver, maxChunk int) (*Engine, error) {
	switch {
	case config.Backend < Auto || config.Backend > CPU:
		return nil, fmt.Errorf("%w: %v is not a back end", ErrInvalid, config.Backend)
	case config.Device < 0:
		return nil, fmt.Errorf("%w: Device is negative", ErrInvalid)
	}
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	e := &Engine{
		config: config, finder: &finder{driver, aesgpu.FindOpenCL},
		maxChunk: maxChunk, model: newModel(), turn: make(chan struct{}, 1),
	}
	if e.forcesGPU() {
		if err := e.start(); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (e *Engine) forcesGPU() bool { return e.config.Backend == CUDA || e.config.Backend == OpenCL }

func (e *Engine) find() (aesgpu.Device, error) {
	if e.config.Backend == OpenCL {
		return e.finder.openCL(e.config.Device)
	}
	found, err := aesgpu.FindCUDA(e.finder.cuda, e.config.Device)
	if err != nil && e.config.Backend == Auto {
		other, otherErr := e.finder.openCL(e.config.Device)
		if otherErr == nil && other.ConflictFree {
			return other, nil
		}
	}
	return found, err
}

func (e *Engine) start() error {
	found, err := e.find()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoDevice, err)
	}
	gpu, err := found.Start(e.maxChunk)
	if err != nil {
		return err
	}
	e.gpu.Store(gpu)
	e.name.Store(&found.Name)
	return nil
}

// started returns the GPU, or nil if there is none to use. The caller holds the turn.
func (e *Engine) started() *aesgpu.GPU {
	if e.config.Backend == Auto && e.gpu.Load() == nil && !e.abandoned.Load() && !e.closed.Load() {
		if err := e.start(); err != nil {
			e.abandon(err)
		}
	}
	if e.abandoned.Load() {
		return nil
	}
	return e.gpu.Load()
}

func (e *Engine) abandon(cause error) {
	e.abandoned.Store(true)
	level := slog.LevelWarn
	if errors.Is(cause, ErrNoDevice) {
		level = slog.LevelDebug
	}
	e.config.Logger.Log(context.Background(), level, "AES moves to the CPU", "cause", cause)
}

// Close waits for the call that is using the device, then wipes and frees the
// engine's memory. Later calls fail with [ErrClosed]. A [Buffer] stays valid
// until it is closed itself. Closing again does nothing.
func (e *Engine) Close() error {
	if e.turn == nil {
		return nil
	}
	e.closed.Store(true)
	e.turn <- struct{}{}
	defer e.endTurn()
	if gpu := e.gpu.Swap(nil); gpu != nil {
		return gpu.Close()
	}
	return nil
}

func (e *Engine) endTurn() { <-e.turn }

// Stats returns the counts so far.
func (e *Engine) Stats() Stats {
	return Stats{*cmp.Or(e.name.Load(), new("")), e.gpuBytes.Load(), e.cpuBytes.Load()}
}
