package gpu

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

// defaultMemory caps the share of a card that is taken when no limit is given.
const defaultMemory = 8 << 30

// card is one GPU, with what has been loaded and allocated on it.
type card struct {
	cuda.Device
	driver      device.Driver
	memoryLimit int64
	systems     *rns.Cache

	deviceBytes, pinnedBytes atomic.Int64
	store                    store

	// setup is held while the context is made or a module is loaded. The fields
	// below it do not change once a kernel is ready.
	setup         sync.Mutex
	context       device.Context
	limit         int64
	bulk, express *pool
	modules       map[*kernels.Module]cuda.Module

	mu    sync.Mutex
	lost  error
	loads map[*kernels.Module]*load
	// background counts the loads, and the lanes whose borrowers have left.
	background sync.WaitGroup
}

// load is a module that is ready, is being made so, or has failed for good.
type load struct {
	done  chan struct{}
	ready bool
	err   error
	// functions is what the module's set-up returned, whose type only its caller knows.
	functions any
}

func newCard(driver device.Driver, d cuda.Device, memoryLimit int64, systems *rns.Cache) *card {
	return &card{
		Device: d, driver: driver, memoryLimit: memoryLimit, systems: systems,
		modules: map[*kernels.Module]cuda.Module{}, loads: map[*kernels.Module]*load{},
	}
}

// fault classifies an error, and gives the card up if its context is lost.
func (c *card) fault(err error) error {
	err = device.Classify(c.Ordinal, err)
	if errors.Is(err, device.ErrContextLost) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.lost == nil {
			c.lost = err
		}
	}
	return err
}

// obstacle returns the lasting fault, if any, that keeps the card from running a module.
func (c *card) obstacle(m *kernels.Module) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.loads[m]; l != nil && c.lost == nil {
		return l.err
	}
	return c.lost
}

// setUp starts the card, and has `prepare` find a module's functions and test them,
// unless that is done. The driver's compiler cannot be interrupted, so this happens in
// the background, and a caller may stop waiting.
func setUp[F any](ctx context.Context, c *card, m *kernels.Module, prepare func() (F, error)) (functions F, err error) {
	c.mu.Lock()
	l := c.loads[m]
	if l == nil {
		l = &load{done: make(chan struct{})}
		c.loads[m] = l
		c.background.Go(func() {
			err := c.start()
			if err == nil {
				l.functions, err = prepare()
			}
			c.complete(m, l, c.fault(err))
		})
	}
	c.mu.Unlock()
	select {
	case <-l.done:
		functions, _ = l.functions.(F)
		return functions, l.err
	case <-ctx.Done():
		return functions, ctx.Err()
	}
}

func (c *card) complete(m *kernels.Module, l *load, err error) {
	defer close(l.done)
	c.mu.Lock()
	defer c.mu.Unlock()
	l.ready, l.err = err == nil, err
	if err != nil && !errors.Is(err, device.ErrSelfTest) && !errors.Is(err, device.ErrDriverTooOld) {
		delete(c.loads, m) // it may go better next time
	}
}

func (c *card) start() (err error) {
	c.setup.Lock()
	defer c.setup.Unlock()
	if c.context == nil {
		if c.context, err = c.driver.Open(c.Device); err != nil {
			return err
		}
	}
	if c.bulk != nil {
		return nil
	}
	limit := c.memoryLimit
	if limit == 0 {
		free, err := c.context.FreeMemory()
		if err != nil {
			return err
		}
		limit = min(free/2, defaultMemory)
	}
	c.limit = limit
	c.store.open(c)
	c.bulk, c.express = newPools(c, limit)
	return nil
}

// function loads a module, unless it is loaded, and finds a kernel in it.
func (c *card) function(m *kernels.Module, name string) (cuda.Function, error) {
	c.setup.Lock()
	defer c.setup.Unlock()
	module, ok := c.modules[m]
	if !ok {
		ptx, err := m.PTX()
		if err != nil {
			return 0, err
		}
		if module, err = c.context.Load(ptx); err != nil {
			return 0, err
		}
		c.modules[m] = module
		c.countLoad(m, 1)
	}
	return c.context.Function(module, name, m.Shared)
}

// close releases everything, even after a failure. A lost context has nothing
// left to release, so what the driver says then is not reported.
func (c *card) close() error {
	c.background.Wait()
	if c.context == nil {
		return nil
	}
	var errs []error
	if c.bulk != nil {
		errs = append(errs, c.releaseStore(), c.bulk.release(), c.express.release())
	}
	for m, module := range c.modules {
		c.countLoad(m, -1)
		errs = append(errs, c.context.Unload(module))
	}
	if errs = append(errs, c.context.Close()); c.lost != nil {
		return nil
	}
	return device.Classify(c.Ordinal, errors.Join(errs...))
}
