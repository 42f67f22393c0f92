package engine

import (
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
		s = &setup{}
		all.byKernel[o.Kernel] = s
	}
	if s.done != nil {
		return s
	}
	s.forgone += min(saving, o.Setup)
	if s.forgone < o.Setup/setupShare {
		return nil
	}
	s.done = make(chan struct{})
	all.waiting.Go(func() {
		defer close(s.done)
		s.err = parallel.Catch(func() error { return o.SetUp(e.life) })
		if isFault(s.err) {
			e.logger.Warn("montgpu: a kernel could not be set up", "kernel", o.Kernel, "cause", s.err)
		}
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.byKernel, o.Kernel)
	})
	return s
}
