package gpu

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/rns"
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

	// setup is held while the context is made or a module is loaded. The fields
	// below it do not change once a kernel is ready.
	setup         sync.Mutex
	context       device.Context
	bulk, express *pool
	modules       map[*kernels.Module]cuda.Module

	mu      sync.Mutex
	lost    error
	loads   map[*kernels.Kernel]*load
	loading sync.WaitGroup
}

// load is a kernel that is ready, is being made so, or has failed its self-test.
type load struct {
	done   chan struct{}
	kernel *kernel
	err    error
}

// kernel is a kernel on a card.
type kernel struct {
	*kernels.Kernel
	run                     cuda.Function
	prepare, encode, decode cuda.Function // for Tensor
	// wave is how many tasks the card runs at once.
	wave int
}

func newCard(driver device.Driver, d cuda.Device, memoryLimit int64, systems *rns.Cache) *card {
	return &card{
		Device: d, driver: driver, memoryLimit: memoryLimit, systems: systems,
		modules: map[*kernels.Module]cuda.Module{}, loads: map[*kernels.Kernel]*load{},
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

// obstacle returns the lasting fault, if any, that keeps the card from running a kernel.
func (c *card) obstacle(k *kernels.Kernel) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.loads[k]; l != nil && c.lost == nil {
		return l.err
	}
	return c.lost
}

// setupTime predicts how long ready would take.
func (c *card) setupTime(k *kernels.Kernel) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.loads[k]; l != nil && l.kernel != nil {
		return 0
	}
	wait := compileTime
	if k.Family == kernels.Tensor {
		wait *= 3
	}
	if len(c.loads) == 0 {
		wait += contextTime
	}
	return wait
}

// ready returns a kernel that has passed its self-test. The driver's compiler cannot
// be interrupted, so it runs in the background, and a caller may stop waiting.
func (c *card) ready(ctx context.Context, k *kernels.Kernel) (*kernel, error) {
	c.mu.Lock()
	l := c.loads[k]
	if l == nil {
		l = &load{done: make(chan struct{})}
		c.loads[k] = l
		c.loading.Go(func() { c.complete(l, k) })
	}
	c.mu.Unlock()
	select {
	case <-l.done:
		return l.kernel, l.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *card) complete(l *load, k *kernels.Kernel) {
	defer close(l.done)
	loaded, err := c.load(k)
	if err == nil {
		err = c.selfTest(loaded)
	}
	err = c.fault(err)

	c.mu.Lock()
	defer c.mu.Unlock()
	if l.err = err; err == nil {
		l.kernel = loaded
	} else if !errors.Is(err, device.ErrSelfTest) && !errors.Is(err, device.ErrDriverTooOld) {
		delete(c.loads, k) // it may go better next time
	}
}

func (c *card) load(k *kernels.Kernel) (*kernel, error) {
	c.setup.Lock()
	defer c.setup.Unlock()
	err := c.start()
	if err != nil {
		return nil, err
	}
	loaded := &kernel{Kernel: k}
	if loaded.run, err = c.function(&k.Module, "run"); err != nil {
		return nil, err
	}
	if k.Family == kernels.Tensor {
		for name, f := range map[string]*cuda.Function{"prepare": &loaded.prepare, "encode": &loaded.encode, "decode": &loaded.decode} {
			if *f, err = c.function(&kernels.Convert, name); err != nil {
				return nil, err
			}
		}
	}
	blocks, err := c.context.Occupancy(loaded.run, k.Threads, k.Shared)
	loaded.wave = max(1, blocks) * c.Multiprocessors * k.Tasks
	return loaded, err
}

func (c *card) start() (err error) {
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
	c.bulk, c.express = newPools(c, limit)
	return nil
}

func (c *card) function(m *kernels.Module, name string) (cuda.Function, error) {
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
	}
	return c.context.Function(module, name, m.Shared)
}

// close releases everything, even after a failure. A lost context has nothing
// left to release, so what the driver says then is not reported.
func (c *card) close() error {
	c.loading.Wait()
	if c.context == nil {
		return nil
	}
	var errs []error
	if c.bulk != nil {
		errs = append(errs, c.bulk.release(), c.express.release())
	}
	for _, module := range c.modules {
		errs = append(errs, c.context.Unload(module))
	}
	if errs = append(errs, c.context.Close()); c.lost != nil {
		return nil
	}
	return device.Classify(c.Ordinal, errors.Join(errs...))
}
