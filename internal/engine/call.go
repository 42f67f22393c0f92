package engine

import (
	"context"
	"sync"
	"sync/atomic"
)

// call is the context of one call. It is over when the caller's is, when the engine
// is closed, or when the call has returned.
//
// To join those in one channel takes longer than a short call's arithmetic. So Err looks
// at each of them, and they are joined only for work that needs more than Err.
type call struct {
	context.Context
	life     context.Context
	returned atomic.Bool

	mu     sync.Mutex
	joined context.Context
	cancel func()
}

func (c *call) over() bool {
	return c.Context.Err() != nil || c.life.Err() != nil || c.returned.Load()
}

func (c *call) Err() error {
	if !c.over() {
		return nil
	}
	return c.join().Err()
}

func (c *call) Done() <-chan struct{} { return c.join().Done() }

// Value lets package context find the joined one, so that a derived context needs no goroutine.
func (c *call) Value(key any) any { return c.join().Value(key) }

// join returns an ordinary context that stands for the call.
func (c *call) join() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.joined == nil {
		joined, cancel := context.WithCancel(c.Context)
		stop := context.AfterFunc(c.life, cancel)
		c.joined = joined
		c.cancel = func() {
			stop()
			cancel()
		}
	}
	if c.over() {
		c.cancel()
	}
	return c.joined
}

// end marks the call as returned.
func (c *call) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.returned.Store(true)
	if c.joined != nil {
		c.cancel()
	}
}
