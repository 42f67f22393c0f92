package engine

import (
	"context"
	"errors"
	"io"
	"math/big"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/resident"
)

// owned is what the engine closes before it lets go of its back ends.
type owned struct {
	mu      sync.Mutex
	closers map[io.Closer]bool
}

func (o *owned) close() (err error) {
	for closer := range o.closers {
		err = errors.Join(err, closer.Close())
	}
	o.closers = nil
	return err
}

// Own has Close close c, until Disown. Both are for use within [Engine.Call].
func (e *Engine) Own(c io.Closer) {
	e.owned.mu.Lock()
	defer e.owned.mu.Unlock()
	if e.owned.closers == nil {
		e.owned.closers = map[io.Closer]bool{}
	}
	e.owned.closers[c] = true
}

// Disown undoes Own.
func (e *Engine) Disown(c io.Closer) {
	e.owned.mu.Lock()
	defer e.owned.mu.Unlock()
	delete(e.owned.closers, c)
}

// Call runs f while the engine is open, under a context that Close cancels. Unlike
// a batch, an f that has succeeded is not failed by a late cancellation.
func (e *Engine) Call(ctx context.Context, f func(context.Context) error) error {
	done := false
	err := e.call(ctx, func(ctx context.Context) error {
		err := f(ctx)
		done = err == nil
		return err
	})
	if done {
		return nil
	}
	return err
}

// Count adds to the results computed on the GPU or the CPU.
func (e *Engine) Count(onGPU bool, results int) {
	if onGPU {
		e.gpuItems.Add(int64(results))
	} else {
		e.cpuItems.Add(int64(results))
	}
}

// NewRing prepares a modulus, on a GPU if there is one that works. It is for use within [Engine.Call].
func (e *Engine) NewRing(ctx context.Context, m *big.Int) (ring *resident.Ring, onGPU bool, err error) {
	if _, _, err := batch.MeasureProduct(nil, nil, m, e.config.Limits); err != nil {
		return nil, false, err
	}
	if m.Bit(0) == 0 {
		return nil, false, batch.ErrEvenModulus
	}
	onGPU, err = e.onEither(e.gpu != nil, 1, func(onGPU bool) error {
		strategy := e.config.Strategy
		if !onGPU && e.gpu != nil {
			strategy = batch.Auto
		}
		machine, err := e.machine(ctx, onGPU, m.BitLen(), strategy)
		if err == nil {
			ring, err = resident.NewRing(ctx, machine, m, e.config.Limits)
		}
		return err
	})
	return ring, onGPU, err
}

func (e *Engine) machine(ctx context.Context, onGPU bool, modBits int, strategy batch.Strategy) (resident.Machine, error) {
	if onGPU {
		return e.gpu.Machine(ctx, modBits, strategy)
	}
	return e.cpu.Machine(modBits, strategy), nil
}

// onEither calls f for some items, and again for the CPU if the GPU fails and is not forced.
// It returns where f last ran.
func (e *Engine) onEither(onGPU bool, items int, f func(onGPU bool) error) (bool, error) {
	if err := f(onGPU); !e.fallsBack(err, items) {
		return onGPU, err
	}
	return false, f(false)
}

// MultiExp returns every valid product, and the others.
func (e *Engine) MultiExp(ctx context.Context, products []resident.Product, progress func(done, total int)) (results []*big.Int, failures []batch.Failure, err error) {
	err = e.call(ctx, func(ctx context.Context) error {
		job, err := resident.NewMultiExp(ctx, products, e.config.Limits, progress)
		if err != nil {
			return err
		}
		onGPU, err := e.onEither(e.gpuSuits(job.Shape), len(products), func(onGPU bool) (err error) {
			results, err = job.Run(ctx, resident.Backend{
				Machine: func(ctx context.Context, modBits int) (resident.Machine, error) {
					return e.machine(ctx, onGPU, modBits, batch.Auto)
				},
				Even: func(ctx context.Context, g *batch.Group) error { return e.cpu.Run(ctx, g, batch.Auto) },
			})
			return err
		})
		if err != nil {
			return err
		}
		failures = job.Failures
		even := 0
		for i, result := range results {
			if result != nil && products[i].M.Bit(0) == 0 {
				even++
			}
		}
		e.Count(false, even)
		e.Count(onGPU, len(results)-len(failures)-even)
		e.hostItems.Add(int64(even + job.Inverses))
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return results, failures, nil
}

// gpuSuits decides where a multi-exponentiation runs, as [Engine.Choose] does for a batch.
// It compares separate exponentiations, of which both sides save a like share.
func (e *Engine) gpuSuits(terms batch.Shape) bool {
	if e.gpu == nil || e.config.Backend == CUDA || e.config.Strategy != batch.Auto || terms.Count == 0 {
		return e.gpu != nil
	}
	const share = 3
	onGPU, _, err := e.gpu.Plan(terms, batch.Warp, 0)
	if err != nil {
		return true // so that the fault is counted
	}
	onCPU, err := e.cpu.Plan(terms, batch.Auto)
	saving, setup := (onCPU.Time-onGPU.Time)/share, e.gpu.MachineSetup(terms.ModBits)
	switch {
	case err == nil && saving <= 0:
		return false
	case setup == 0:
		return true
	case time.Duration(e.forgone.Add(int64(saving))) < setup:
		return false
	}
	e.forgone.Store(0)
	return true
}
