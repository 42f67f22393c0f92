package card

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
)

// share is one card's part in a run. Its workers have it in common.
type share struct {
	*run
	work  Work
	pool  *pool
	watch *stopwatch
	// firstPack is over once a chunk has been packed.
	firstPack sync.Once
	// largest is the most device memory that a chunk has asked for, under the run's lock. The first chunk may be a small one.
	largest int
	// led, under the same lock, is closed when the latest chunk that leads has run.
	led chan struct{}
	// done counts the items of the chunks that have been unpacked.
	done atomic.Int64
	// fatal is the error of a chunk that may have overwritten its operands, after which nothing is tried again.
	fatal atomic.Pointer[error]
}

// runWorkers runs chunks of at most `room` bytes, until no item is waiting or one has failed.
// A worker takes a chunk only once it has a queue, so a card that is busy leaves the items to the others.
func (s *share) runWorkers(ctx context.Context, workers, room int) error {
	var failed atomic.Bool
	return parallel.All(workers, func(int) error {
		for s.pending() && !failed.Load() {
			q, err := s.pool.queue(ctx, s.Secrecy, s.watch)
			if err != nil {
				return err
			}
			s.runChunk(q, room)
			if err := q.End(); err != nil {
				failed.Store(true)
				return err
			}
		}
		return nil
	})
}

// shrink answers a lack of memory. It frees the idle streams, and goes on with one worker,
// whose chunks are as large as any so far, or as much smaller as it takes.
func (s *share) shrink(ctx context.Context) error {
	memory.Collect() // which frees the blocks of vectors that were never closed
	c := s.pool.card
	smallest, _ := s.work.Fit(s.Items, 0)
	err := Halving(max(min(s.largest, s.pool.room), smallest.DeviceBytes()), smallest.DeviceBytes(), func(room int) error {
		if s.fatal.Load() != nil {
			return nil
		}
		_, err := c.await(ctx, func() error {
			c.blocks.awaitAbandoned()
			return c.pools.releaseMemory()
		})
		if err != nil {
			return err
		}
		return s.runWorkers(ctx, 1, room)
	})
	if fatal := s.fatal.Load(); fatal != nil {
		return *fatal
	}
	return err
}

// runChunk takes a chunk and stores its results, or else puts its items back and leaves the error in the queue.
func (s *share) runChunk(q *Queue, room int) {
	defer parallel.Recover(&q.err)
	l, chunk, place := s.next(room)
	if l == nil {
		return
	}
	defer place.end()
	need := sizes{l.DeviceBytes(), l.StagingBytes()}
	q.Fail(s.admit(l, room))
	want := s.pool.level(need)
	if q.reserve(need, sizes{min(want.memory, room), min(want.staging, room)}, room) == nil {
		l.memory, l.staging = q.stream.memory, q.stream.staging
		q.Fail(s.pack(q.ctx, chunk))
	}
	if q.err == nil {
		s.compute(q, l, chunk, place)
	}
	if q.err != nil {
		s.putBack(l.Items)
		return
	}
	s.done.Add(int64(len(l.Items)))
	s.decline(chunk.Unpack())
}

// admit refuses a chunk that is too large, which can only be the smallest of its kernel.
func (s *share) admit(l *Layout, room int) error {
	if l.DeviceBytes() <= room {
		return nil
	}
	cause := fmt.Errorf("an item needs %d bytes, and the memory limit leaves %d bytes for a chunk", l.DeviceBytes(), room)
	return &device.Fault{Device: s.pool.card.Ordinal, Kind: device.ErrOutOfMemory, Cause: cause}
}

// next takes a chunk, and gives it its turn. It returns nil when all items have been taken.
func (s *share) next(room int) (*Layout, Chunk, *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, chunk := s.take(s.work, room)
	if l == nil {
		return nil, nil, nil
	}
	s.largest = max(s.largest, l.DeviceBytes())
	place := &turn{after: s.led}
	if l.Leads {
		s.led = make(chan struct{})
		place.leads = s.led
	}
	if s.Secrecy != Public && !s.pool.urgent {
		place.tickets = s.pool.card.pools.turns
	}
	return l, chunk, place
}

// pack gives the first chunk all the cores, so that the card starts sooner.
func (s *share) pack(ctx context.Context, chunk Chunk) (err error) {
	first := false
	s.firstPack.Do(func() {
		first = true
		err = chunk.Pack(ctx)
	})
	if first {
		return err
	}
	return chunk.Pack(ctx)
}

// compute takes a packed chunk through the GPU.
func (s *share) compute(q *Queue, l *Layout, chunk Chunk, place *turn) {
	if !l.Mapped {
		q.Upload(l.memory, l.staging[:l.start(output)])
	}
	place.await(q)
	if q.err != nil {
		return
	}
	chunk.Enqueue(q)
	if !l.Mapped {
		results := Region{layout: l, zone: inputOutput, size: l.sizes[inputOutput] + l.sizes[output]}
		q.Download(results.Bytes(), results.Ptr())
	}
	// The wipe is a kernel, and may have to wait for all of the next chunk's.
	place.pass(q)
	if q.secrecy != Public {
		q.Zero(l.memory, l.DeviceBytes())
	}
	if err := q.Wait(); err != nil && l.InPlace {
		s.fatal.Store(&err)
	}
}
