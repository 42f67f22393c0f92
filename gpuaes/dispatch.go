package gpuaes

import (
	"context"
	"errors"
	"time"

	"github.com/montgpu/montgpu/internal/aesgpu"
)

// call is a piece of work, in a form for each place where it can run.
type call struct {
	mode     aesgpu.Mode
	dst, src []byte
	onGPU    func(*aesgpu.GPU) error // nil if there is no such form
	onCPU    func() error
}

func (e *Engine) check(ctx context.Context) error {
	if e.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

func (e *Engine) do(ctx context.Context, c call) error {
	if err := e.check(ctx); err != nil {
		return err
	}
	if c.onGPU != nil && e.takeTurn(ctx, c) {
		if ended, err := e.tryGPU(ctx, c); ended {
			return err
		}
	}
	if err := e.check(ctx); err != nil {
		return err
	}
	began := time.Now()
	if err := c.onCPU(); err != nil {
		return err
	}
	if c.onGPU != nil {
		e.model.learn(route{c.mode, onCPU}, len(c.src), time.Since(began))
	}
	e.cpuBytes.Add(int64(len(c.src)))
	return nil
}

// takeTurn reports whether the call is for the GPU, and then holds the turn.
func (e *Engine) takeTurn(ctx context.Context, c call) bool {
	if e.forcesGPU() {
		select {
		case e.turn <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		}
	}
	gpu := e.gpu.Load()
	if e.config.Backend == CPU || e.abandoned.Load() || !e.model.prefers(c.routeOn(gpu), len(c.src), gpu != nil) {
		return false
	}
	select {
	case e.turn <- struct{}{}:
		return true
	default:
		return false
	}
}

// tryGPU ends the turn, and reports whether the call has ended too.
func (e *Engine) tryGPU(ctx context.Context, c call) (ended bool, err error) {
	defer e.endTurn()
	gpu := e.started()
	if gpu == nil {
		return false, nil
	}
	tested, began := gpu.SelfTests(), time.Now()
	err = c.onGPU(gpu)
	switch {
	case err == nil:
		if gpu.SelfTests() == tested { // otherwise the time is mostly the compiler's
			e.model.learn(c.routeOn(gpu), len(c.src), time.Since(began))
		}
		e.gpuBytes.Add(int64(len(c.src)))
	case e.config.Backend == Auto && !errors.Is(err, ctx.Err()):
		e.abandon(err)
		return errors.Is(err, errInputLost), err
	}
	return true, err
}
