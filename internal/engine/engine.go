// Package engine decides where work runs, and names no operation.
//
// An operation describes its [Situation], and makes an [Offer] for each way in which it could run.
// [Engine.Dispatch] picks one, sets kernels up in the background, learns from the time taken, and
// falls back to the CPU. A [Gatherer] makes batches of concurrent small calls. The engine also has the lifetime that all calls share.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/parallel"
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

// ErrNotOpened is the result of a call on a nil Engine.
var ErrNotOpened = fmt.Errorf("%w: it did not come from Open", ErrClosed)

// Engine is safe for concurrent use. Its Close, Do, Call and Stats accept a nil one.
type Engine struct {
	backend Backend
	logger  *slog.Logger

	setups     setups
	experience experience
	users      parallel.Users

	gpuItems, cpuItems, fallbacks atomic.Int64
	// smallItems counts those of the small calls in progress.
	smallItems atomic.Int64
	cores      int

	life    context.Context
	end     context.CancelFunc
	running sync.RWMutex // each call holds it shared, so that Close can wait for them all
	closing func() error

	mu    sync.Mutex
	owned map[io.Closer]bool
}

// New returns an engine. Its Close ends by calling `release`.
func New(backend Backend, logger *slog.Logger, release func() error) *Engine {
	e := &Engine{backend: backend, logger: logger, cores: runtime.GOMAXPROCS(0), owned: map[io.Closer]bool{}}
	e.experience.records = map[Situation]map[way]*record{}
	e.setups.byKernel = map[string]*setup{}
	e.life, e.end = context.WithCancel(context.Background())
	e.closing = sync.OnceValue(func() error {
		e.end()
		e.running.Lock()
		defer e.running.Unlock()
		e.setups.waiting.Wait()
		var errs []error
		for closer := range e.owned {
			errs = append(errs, closer.Close())
		}
		clear(e.owned)
		return errors.Join(append(errs, release())...)
	})
	return e
}

// Close ends the calls in progress, waits for them, and closes what the engine owns.
func (e *Engine) Close() error {
	if e == nil {
		return nil
	}
	return e.closing()
}

// Own has Close close c, until Disown. Both are for use within a call.
func (e *Engine) Own(c io.Closer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.owned[c] = true
}

// Disown undoes Own.
func (e *Engine) Disown(c io.Closer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.owned, c)
}

// Do runs f as one call: while the engine is open, under a context that Close cancels.
// If ctx is done by the time that f returns, Do returns its error. A panic comes back as an error.
func (e *Engine) Do(ctx context.Context, f func(context.Context) error) error {
	err := e.Call(ctx, f)
	if err == nil {
		return ctx.Err()
	}
	return err
}

// Call is Do for an f that changes something. Once that has succeeded, a late cancellation does not fail it.
func (e *Engine) Call(ctx context.Context, f func(context.Context) error) (err error) {
	if e == nil {
		return ErrNotOpened
	}
	if !e.running.TryRLock() {
		return ErrClosed
	}
	defer e.running.RUnlock()
	if e.life.Err() != nil {
		return ErrClosed
	}
	c := &call{Context: ctx, life: e.life}
	defer c.end()
	defer parallel.Recover(&err)

	err = f(c)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case e.life.Err() != nil:
		return ErrClosed
	}
	return err
}

// Stats counts results by where they were computed, and the times that the CPU took over from a GPU.
type Stats struct{ GPUItems, CPUItems, Fallbacks int64 }

// Stats returns the counters.
func (e *Engine) Stats() Stats {
	if e == nil {
		return Stats{}
	}
	return Stats{e.gpuItems.Load(), e.cpuItems.Load(), e.fallbacks.Load()}
}

// Count adds to the results computed on the GPU or the CPU. Dispatch counts its own.
func (e *Engine) Count(onGPU bool, results int) {
	if onGPU {
		e.gpuItems.Add(int64(results))
	} else {
		e.cpuItems.Add(int64(results))
	}
}
