package gpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/kernels"
)

// run is one pass over a group, which any number of cards share.
type run struct {
	group *batch.Group
	// attempt picks the primes, for residues.
	attempt int
	// leave, if not nil, is closed when the caller no longer wants the results.
	leave <-chan struct{}

	mu       sync.Mutex
	waiting  [][]int // no worker has these
	declined []int
}

func (r *run) pending() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.waiting) > 0
}

// take returns up to n items, or none when all have been taken.
func (r *run) take(n int) []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.waiting) - 1
	if last < 0 {
		return nil
	}
	items := r.waiting[last]
	if len(items) <= n {
		r.waiting = r.waiting[:last]
		return items
	}
	r.waiting[last] = items[n:]
	return items[:n]
}

func (r *run) putBack(items []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, items)
}

func (r *run) decline(item int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.declined = append(r.declined, item)
}

// left returns the items that have no result, once the workers have ended.
func (r *run) left() []int { return slices.Concat(append(r.waiting, r.declined)...) }

// forsaken reports whether the caller has left. It then stops the watch in the
// background, since that may have to wait for the driver.
func (r *run) forsaken(watch *stopwatch) bool {
	select {
	case <-r.leave:
		watch.card.background.Go(func() { _, _ = watch.stop(nil) })
		return true
	default:
		return false
	}
}

// serve works on a run until no item is waiting, and returns for how long kernels ran.
func (c *card) serve(ctx context.Context, k *kernels.Kernel, r *run) (time.Duration, error) {
	loaded, err := c.ready(ctx, k)
	if err != nil {
		return 0, err
	}
	return c.serveWith(ctx, loaded, r)
}

// serveWith answers a lack of memory by freeing the idle lanes and going on with
// one worker, whose chunks it halves until they fit.
func (c *card) serveWith(ctx context.Context, k *kernel, r *run) (time.Duration, error) {
	p := c.newProgram(k, r)
	pool := c.bulk
	if c.express.lanes() > 0 && p.layout(r.group.Count).end <= c.express.room && r.group.Count <= p.idealChunk() {
		pool = c.express
	}
	watch := &stopwatch{card: c}
	room, workers := pool.room, pool.lanes()
	shortage := fmt.Errorf("the memory limit leaves %d bytes for a chunk", room)
	for {
		chunk := p.fit(room)
		if chunk == 0 {
			cause := fmt.Errorf("%s needs %d bytes at the least: %w", k.Name, p.layout(1).end, shortage)
			return watch.stop(&device.Fault{Device: c.Ordinal, Kind: device.ErrOutOfMemory, Cause: cause})
		}
		workers = min(workers, ceilDiv(r.group.Count, chunk))
		watch.overlapping = watch.overlapping || workers > 1
		err := concurrently(ctx, workers, func(ctx context.Context, _ int) error { return p.work(ctx, pool, room, chunk, watch) })
		if r.forsaken(watch) {
			return 0, context.Canceled
		}
		if !c.outOfMemory(err) {
			return watch.stop(err)
		}
		if err := errors.Join(c.bulk.release(), c.express.release()); err != nil {
			return watch.stop(err)
		}
		shortage, room, workers = err, min(room/2, p.layout(chunk).end), 1
	}
}

// concurrently runs f for each i below n, and returns the first error, which cancels the others.
func concurrently(ctx context.Context, n int, f func(ctx context.Context, i int) error) error {
	if n == 1 {
		return f(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() error { return f(ctx, i) })
	}
	return group.Wait()
}

// work runs chunks until no item is waiting. It takes a chunk only once it has a
// lane, so a card that is busy leaves the items to the others.
func (p *program) work(ctx context.Context, pool *pool, room, chunk int, watch *stopwatch) error {
	for p.run.pending() {
		l, err := pool.borrow(ctx)
		if err != nil {
			return err
		}
		if items := p.run.take(chunk); len(items) > 0 {
			if err = p.runChunk(ctx, l, room, items, watch); err != nil {
				p.run.putBack(items)
			}
		}
		pool.giveBack(l)
		if err != nil {
			return err
		}
	}
	return nil
}
