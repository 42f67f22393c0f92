package card

import (
	"context"
	"fmt"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/parallel"
)

// Module is compiled code. Equal values are the same module.
type Module interface {
	fmt.Stringer
	PTX() ([]byte, error)
	// Size returns the length of the PTX.
	Size() int64
	// Block returns the most threads in a block, and its bytes of shared memory.
	Block() (threads, shared int)
}

// Function is one of a loaded module.
type Function struct {
	handle cuda.Function
	shared int
	// Threads is the most in a block, and Blocks how many such blocks the card runs at once.
	Threads, Blocks int
}

// WithoutShared is for a function that uses none of its module's shared memory.
// What a launch asks for is taken from the L1 cache, for every block that a multiprocessor could hold.
func (k Function) WithoutShared() Function {
	k.shared = 0
	return k
}

// setup is a module that is ready, is being made so, or has failed for good.
type setup struct {
	done  chan struct{}
	ready bool
	err   error
	// kernels is what SetUp returns, whose type only its caller knows.
	kernels any
}

// SetUp returns a module's kernels. The first call starts the card, has `load` find them, and has
// `test` say whether they give known answers: every card compiles the PTX for itself, so what was
// tested on one says little about another.
//
// The driver's compiler cannot be interrupted, so this happens in the background, and a caller may stop waiting.
func SetUp[K any](ctx context.Context, c *Card, m Module, load func(*Loader) K, test func(K) (passed bool, err error)) (kernels K, err error) {
	s, err := c.begin(m, func(s *setup) error {
		loader := &Loader{card: c, err: c.start()}
		loaded := load(loader)
		if loader.err != nil {
			return loader.err
		}
		s.kernels = loaded
		passed, err := test(loaded)
		if err == nil && !passed {
			return &device.Fault{Device: c.Ordinal, Kind: device.ErrSelfTest, Cause: fmt.Errorf("%v on %s", m, c.Name)}
		}
		return err
	})
	if err != nil {
		return kernels, err
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		return kernels, ctx.Err()
	}
	if s.err != nil {
		return kernels, s.err
	}
	return s.kernels.(K), nil
}

// begin returns a module's set-up, which it has `prepare` carry out unless there is one.
func (c *Card) begin(m Module, prepare func(*setup) error) (*setup, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.setups[m]
	if s == nil && c.lost == nil {
		s = &setup{done: make(chan struct{})}
		c.setups[m] = s
		go func() {
			err := parallel.Catch(func() error { return prepare(s) })
			c.complete(m, s, c.classify(err))
		}()
	}
	return s, c.lost
}

func (c *Card) complete(m Module, s *setup, err error) {
	defer close(s.done)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.ready = err == nil
	s.err = err
	if err != nil && !device.Lasting(err) {
		delete(c.setups, m) // it may go better next time
	}
}

// Fault returns the lasting fault, if any, that keeps the card from running a module.
func (c *Card) Fault(m Module) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.setups[m]; s != nil && c.lost == nil {
		return s.err
	}
	return c.lost
}

// Loader finds kernels for [SetUp]. It keeps its first error, and does nothing after it.
type Loader struct {
	card *Card
	err  error
}

// Function finds one in a module, which it loads if need be.
func (l *Loader) Function(m Module, name string) (k Function) {
	if l.err == nil {
		k, l.err = l.card.function(m, name)
	}
	return k
}

func (c *Card) function(m Module, name string) (k Function, err error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	module, err := c.load(m)
	if err != nil {
		return k, err
	}
	k.Threads, k.shared = m.Block()
	if k.handle, err = c.context.Function(module, name, k.shared); err != nil {
		return k, err
	}
	blocks, err := c.context.Occupancy(k.handle, k.Threads, k.shared)
	k.Blocks = max(1, blocks) * c.Multiprocessors
	return k, err
}

func (c *Card) load(m Module) (cuda.Module, error) {
	if module, loaded := c.modules[m]; loaded {
		return module, nil
	}
	if c.closed.Load() {
		return 0, context.Canceled
	}
	ptx, err := m.PTX()
	if err != nil {
		return 0, err
	}
	module, err := c.context.Load(ptx)
	if err == nil {
		c.modules[m] = module
		c.countLoad(m, 1)
	}
	return module, err
}
