// Package gpu is the CUDA back end.
//
// A group's items wait in one queue. Each card has a few workers, and a worker
// takes a chunk from the queue, borrows a lane (a stream with its buffers), and
// packs, runs and unpacks the chunk there. So copies overlap with kernels, memory
// is bounded by the lanes, and a faster card takes more of the chunks.
package gpu

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/num/rns"
)

// Backend runs groups on a set of GPUs. It is safe for concurrent use.
type Backend struct {
	cards      []*card
	kernelTime atomic.Int64
	running    atomic.Int32
}

// New returns a back end that keeps at most memoryLimit bytes of buffers on each
// device, or a default for 0. It starts a device when a group first needs it.
func New(driver device.Driver, devices []cuda.Device, memoryLimit int64) *Backend {
	b, systems := &Backend{}, &rns.Cache{}
	for _, d := range devices {
		b.cards = append(b.cards, newCard(driver, d, memoryLimit, systems))
	}
	return b
}

// Run computes a group of odd moduli by a strategy that Plan returned for it. With
// an error it also returns the items whose results it has not stored.
func (b *Backend) Run(ctx context.Context, g *batch.Group, strategy batch.Strategy) (left []int, err error) {
	alone := b.running.Add(1) == 1
	defer b.running.Add(-1)
	if posts, err := b.assign(g.Shape, strategy); err == nil && alone && halvingSaves(posts[0].card.Device, posts[0].kernel, g.Shape) > 0 {
		return b.runHalves(ctx, g, bestWindow(posts[0].kernel, g.Shape))
	}
	return b.runWhole(ctx, g, strategy)
}

func (b *Backend) runWhole(ctx context.Context, g *batch.Group, strategy batch.Strategy) (left []int, err error) {
	// A kernel on residues declines an item whose modulus is divisible by one of its
	// primes, and the next attempt has other primes.
	for attempt := 0; g.Count > 0; attempt++ {
		posts, err := b.assign(g.Shape, strategy)
		if err != nil {
			return g.Items, err
		}
		r := &run{group: g, attempt: attempt, leave: ctx.Done(), waiting: [][]int{g.Items}}
		err = concurrently(ctx, len(posts), func(ctx context.Context, i int) error {
			busy, err := posts[i].card.serve(ctx, posts[i].kernel, r)
			b.kernelTime.Add(int64(busy))
			return posts[i].card.fault(err)
		})
		if err != nil {
			return r.left(), err
		}
		g = g.Subset(r.left())
	}
	return nil, nil
}

// Stats counts what the back end has done and holds.
type Stats struct {
	KernelTime               time.Duration
	DeviceBytes, PinnedBytes int64
}

// Stats returns the counters.
func (b *Backend) Stats() Stats {
	s := Stats{KernelTime: time.Duration(b.kernelTime.Load())}
	for _, c := range b.cards {
		s.DeviceBytes += c.deviceBytes.Load()
		s.PinnedBytes += c.pinnedBytes.Load()
	}
	return s
}

// Close releases the GPUs. No Run may be in progress, or follow.
func (b *Backend) Close() error {
	var errs []error
	for _, c := range b.cards {
		errs = append(errs, c.close())
	}
	return errors.Join(errs...)
}
