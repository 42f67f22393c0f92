// Package card runs work on GPUs, and knows nothing of what the work computes.
//
// A [Card] is one GPU with its memory and its loaded modules. A [Queue] is one of its
// streams. [Run] takes the items of any [Work] through queues in chunks.
package card

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/parallel"
)

// defaultMemory caps the share of a card that is taken when no limit is given.
const defaultMemory = 8 << 30

// Card is one GPU, with what has been loaded and allocated on it. It is safe for concurrent use.
type Card struct {
	cuda.Device
	driver      device.Driver
	memoryLimit int64

	deviceBytes, pinnedBytes, kernelTime atomic.Int64
	blocks                               blocks
	users                                parallel.Users
	unsettled                            unsettled

	// loading is held while the context is made or a module is loaded. The fields
	// below it do not change once a module is ready.
	loading sync.Mutex
	context device.Context
	limit   int64
	pools   *pools
	modules map[Module]cuda.Module

	mu     sync.Mutex
	lost   error
	setups map[Module]*setup
	// background counts the goroutines that may outlast a cancelled call.
	background sync.WaitGroup
	// closed stops the set-ups that have not reached the driver.
	closed atomic.Bool
}

// New returns a card that keeps at most memoryLimit bytes of buffers, or a default
// for 0. The GPU is started when a module is first set up.
func New(driver device.Driver, d cuda.Device, memoryLimit int64) *Card {
	return &Card{
		Device:      d,
		driver:      driver,
		memoryLimit: memoryLimit,
		modules:     map[Module]cuda.Module{},
		setups:      map[Module]*setup{},
	}
}

// Limit returns the most bytes of buffers that the card may hold. A module must have been set up.
func (c *Card) Limit() int64 { return c.limit }

// Stats counts what a card has done and holds.
type Stats struct {
	KernelTime               time.Duration
	DeviceBytes, PinnedBytes int64
}

// Stats returns the counters.
func (c *Card) Stats() Stats {
	return Stats{time.Duration(c.kernelTime.Load()), c.deviceBytes.Load(), c.pinnedBytes.Load()}
}

// State says whether a card takes work.
type State int

// A card is InUse from when its first kernel is ready.
const (
	Unused State = iota
	InUse
	Lost
)

// State returns the card's.
func (c *Card) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost != nil {
		return Lost
	}
	for _, s := range c.setups {
		if s.ready && !c.closed.Load() {
			return InUse
		}
	}
	return Unused
}

// classify turns the driver's error into a *device.Fault, and gives the card up if its context is lost.
func (c *Card) classify(err error) error {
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

// await runs f in the background, and waits for it only until ctx is done. On a crowded card any
// call of the driver can be held up for seconds. The channel is closed when f has returned.
func (c *Card) await(ctx context.Context, f func() error) (<-chan struct{}, error) {
	var err error
	done := make(chan struct{})
	run := func() {
		defer close(done)
		err = c.classify(parallel.Catch(f))
	}
	if ctx.Done() == nil {
		run()
		return done, err
	}
	c.background.Go(run)
	select {
	case <-done:
		return done, err
	case <-ctx.Done():
		return done, ctx.Err()
	}
}

func (c *Card) start() (err error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	if c.closed.Load() {
		return context.Canceled
	}
	if c.context == nil {
		if c.context, err = c.driver.Open(c.Device); err != nil {
			return err
		}
	}
	if c.pools != nil {
		return nil
	}
	c.limit = c.memoryLimit
	if c.limit == 0 {
		free, err := c.context.FreeMemory()
		if err != nil {
			return err
		}
		c.limit = min(free/2, defaultMemory)
	}
	c.pools = newPools(c)
	return nil
}

// closeWait is how long Close waits for the driver to start the GPU or to compile a kernel.
const closeWait = 100 * time.Millisecond

// Close waits for what cancelled calls have left running, and releases everything. If a set-up holds
// that up, it is done in the background once the driver returns. No other call may be in progress, or follow.
func (c *Card) Close() error {
	c.closed.Store(true)
	c.mu.Lock()
	setups := slices.Collect(maps.Values(c.setups))
	c.mu.Unlock()

	timeout := time.After(closeWait)
	for i, s := range setups {
		select {
		case <-s.done:
		case <-timeout:
			c.background.Wait()
			go func() {
				for _, s := range setups[i:] {
					<-s.done
				}
				_ = c.release() // there is nobody left to tell
			}()
			return nil
		}
	}
	return c.release()
}

// release goes on after a failure. A lost context has nothing left to release, so what the driver says then is not reported.
func (c *Card) release() error {
	c.background.Wait()
	if c.context == nil {
		return nil
	}
	var errs []error
	if c.pools != nil {
		errs = append(errs, c.unsettled.drain(true), c.releaseBlocks(), c.pools.release())
	}
	for m, module := range c.modules {
		c.countLoad(m, -1)
		errs = append(errs, c.context.Unload(module))
	}
	errs = append(errs, c.context.Close())
	if c.lost != nil {
		return nil
	}
	return device.Classify(c.Ordinal, errors.Join(errs...))
}
