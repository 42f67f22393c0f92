package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/parallel"
)

// setupShare is how much of a set-up's time must have been lost for want of it before it is started.
// It runs beside the work, so it costs no more than a core. A trivial program never gets that far.
const setupShare = 20

// setups keeps account of the kernels that work has wanted, and that are not ready.
type setups struct {
	mu       sync.Mutex
	byKernel map[string]*setup
	// waiting counts the goroutines that wait for a set-up. They end when the engine is closed.
	waiting sync.WaitGroup
}

type setup struct {
	kernel string
	setUp  func(context.Context) error
	// forgone is the time that the kernel would have saved so far.
	forgone time.Duration
	// done is nil until the set-up is started, and is closed when err has been set.
	done chan struct{}
	err  error
}

func (s *setup) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// want notes that an offer would save some time if it were set up, and starts that in the
// background once it is worth it. It returns the set-up if that has been started.
func (e *Engine) want(o Offer, saving time.Duration) *setup {
	all := &e.setups
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byKernel[o.Kernel]
	if s == nil {
		s = &setup{kernel: o.Kernel, setUp: o.SetUp}
		all.byKernel[o.Kernel] = s
	}
	if s.done != nil {
		return s
	}
	s.forgone += min(saving, o.Setup)
	if s.forgone < o.Setup/setupShare {
		return nil
	}
	e.start(s)
	return s
}

// start has a set-up done in the background. The caller holds the lock.
func (e *Engine) start(s *setup) {
	all := &e.setups
	s.done = make(chan struct{})
	all.waiting.Go(func() {
		defer close(s.done)
		s.err = parallel.Catch(func() error { return s.setUp(e.life) })
		if isFault(s.err) {
			e.logger.Warn("montgpu: a kernel could not be set up", "kernel", s.kernel, "cause", s.err)
		}
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byKernel, s.kernel)
	})
}

// Want notes the quickest of some offers for [Engine.SetUpWanted], unless it is ready.
func (e *Engine) Want(s Situation, offers ...Offer) error {
	choice, err := e.Choose(s, offers...)
	switch {
	case choice.delay != nil:
		e.want(choice.delay.wanted, 0)
	case err == nil && choice.Setup > 0:
		e.want(choice.Offer, 0)
	}
	return err
}

// SetUpWanted sets up every kernel that work has wanted so far, and waits for that. It is for use within a call.
// A GPU's fault is an error only if the CPU may not take its place.
func (e *Engine) SetUpWanted(ctx context.Context) error {
	all := &e.setups
	all.mu.Lock()
	wanted := slices.Collect(maps.Values(all.byKernel))
	for _, s := range wanted {
		if s.done == nil {
			e.start(s)
		}
	}
	all.mu.Unlock()
	for _, s := range wanted {
		select {
		case <-s.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if s.err != nil && (e.backend == CUDA || !isFault(s.err)) {
			return s.err
		}
	}
	return nil
}
