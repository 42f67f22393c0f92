package card

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/memory"
)

// Secrecy says whether a queue's buffers are wiped, and when.
type Secrecy int

const (
	// Public work is not wiped.
	Public Secrecy = iota
	// WipedSoon work returns at once when it is cancelled, and is wiped when its launch has ended.
	WipedSoon
	// WipedFirst work is wiped before it returns, so a cancelled call waits for one launch.
	WipedFirst
)

// Queue gives copies and launches to one stream, in order. It belongs to one goroutine.
// It keeps its first error, and does nothing after it.
//
// The calls of the driver are put off until Flush or Wait, and then made on another goroutine,
// so that a cancelled caller need not wait for them.
type Queue struct {
	// ctx stops the queue, and `waiting` ends the waiting for it.
	ctx, waiting context.Context
	card         *Card
	pool         *pool
	stream       *stream
	secrecy      Secrecy
	err          error

	pending []func() error
	// busy is closed when the latest flush has ended, which a cancelled queue has not waited for.
	busy <-chan struct{}
	// unsettled says that the stream has been given work since the last wait, and `queued` is that work's predicted time.
	unsettled bool
	queued    time.Duration
	timer     timer
	// used is how much of the buffers may hold secrets.
	used  sizes
	sides []*Queue
	// leave, if not nil, tells the card that it has a user less.
	leave func() (alone bool)
}

// Queue returns one for steps on blocks, which the caller must End. An urgent one is for small steps only.
func (c *Card) Queue(ctx context.Context, urgent bool, secrecy Secrecy) (*Queue, error) {
	p := c.pools.largeSteps
	if urgent {
		p = c.pools.smallSteps
	}
	q, err := p.queue(ctx, secrecy, &stopwatch{card: c})
	if err == nil {
		q.leave = c.enter()
	}
	return q, err
}

func (p *pool) queue(ctx context.Context, secrecy Secrecy, watch *stopwatch) (*Queue, error) {
	if err := p.card.settle(ctx); err != nil {
		return nil, err
	}
	s, err := p.borrow(ctx)
	if err != nil {
		return nil, err
	}
	q := &Queue{ctx: ctx, waiting: ctx, card: p.card, pool: p, stream: s, secrecy: secrecy, timer: timer{watch: watch}}
	if secrecy == WipedFirst {
		q.waiting = context.WithoutCancel(ctx)
	}
	q.pending = append(q.pending, s.open)
	if watch.overlapping {
		q.pending = append(q.pending, func() error { return watch.setOrigin(s) })
	}
	return q, nil
}

// Err returns the first error so far.
func (q *Queue) Err() error { return q.err }

// Fail stops the queue, unless err is nil.
func (q *Queue) Fail(err error) { q.err = cmp.Or(q.err, err) }

// do adds a call that gives the stream work.
func (q *Queue) do(call func() error) {
	if q.err == nil {
		q.pending = append(q.pending, call)
		q.unsettled = true
	}
}

// Upload copies from the queue's staging, which must stay as it is until the next Wait.
func (q *Queue) Upload(to cuda.Ptr, from cuda.Pinned) {
	q.transfer(len(from), func() error { return q.card.context.Upload(q.stream.handle, to, from) })
}

// Download copies to the queue's staging, which may be read after the next Wait.
func (q *Queue) Download(to cuda.Pinned, from cuda.Ptr) {
	q.transfer(len(to), func() error { return q.card.context.Download(q.stream.handle, to, from) })
}

// Zero clears device memory.
func (q *Queue) Zero(at cuda.Ptr, bytes int) {
	q.transfer(bytes, func() error { return q.card.context.Zero(q.stream.handle, at, bytes) })
}

func (q *Queue) transfer(bytes int, call func() error) {
	if bytes > 0 {
		q.markEnd()
		q.do(call)
	}
}

// Flush has the GPU start on what is queued, so that the host can do something else meanwhile.
func (q *Queue) Flush() {
	q.markEnd()
	calls := q.pending
	q.pending = nil
	if q.err != nil || len(calls) == 0 {
		return
	}
	q.busy, q.err = q.card.await(q.waiting, func() error {
		for _, call := range calls {
			if err := q.ctx.Err(); err != nil {
				return err
			}
			if err := call(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Wait returns when all that is queued has been done, with the first error so far.
func (q *Queue) Wait() error {
	if q.unsettled {
		expected := q.queued
		q.markEnd()
		q.do(func() error { return q.stream.wait(expected) })
		q.countTime()
		q.Flush()
		q.unsettled = false
		q.queued = 0
	}
	return q.err
}

// Staging returns pinned memory for copies. If that has to grow, the queue first waits, and
// earlier results of Staging may no longer be used. It returns nil after an error.
func (q *Queue) Staging(bytes int) cuda.Pinned {
	need := sizes{staging: bytes}
	if q.reserve(need, need, q.pool.room) != nil {
		return nil
	}
	return q.stream.staging[:bytes]
}

// reserve makes sure of buffers of the wanted sizes, within `room`, of which the caller will use a part.
func (q *Queue) reserve(use, want sizes, room int) error {
	if q.err == nil && !q.stream.holds(want) && q.Wait() == nil {
		q.wipeStaging()
		q.pending = append(q.pending, func() error { return q.stream.grow(want, room) })
		q.Flush()
	}
	if q.err == nil && q.secrecy != Public {
		q.used = sizes{max(q.used.memory, use.memory), max(q.used.staging, use.staging)}
	}
	return q.err
}

func (q *Queue) wipeStaging() {
	memory.Wipe(q.stream.staging[:q.used.staging])
	q.used.staging = 0
}

// End waits for the queue, wipes it, and returns its first error. After a cancellation it leaves
// that to the background, unless the queue is WipedFirst.
func (q *Queue) End() error {
	if q.Wait() == nil {
		q.giveBack()
		return nil
	}
	drained, err := q.card.await(q.waiting, func() error {
		err := q.card.classify(q.drain())
		if err == nil || errors.Is(err, device.ErrContextLost) {
			q.giveBack()
		} else {
			q.setAside()
		}
		return err
	})
	q.card.blocks.outlast(drained)
	return cmp.Or(err, q.err)
}

// drain empties the streams of a queue that has failed.
func (q *Queue) drain() (err error) {
	if q.busy != nil {
		<-q.busy
	}
	for _, side := range q.sides {
		err = cmp.Or(err, side.drain())
	}
	return cmp.Or(err, q.stream.drain(q.used.memory))
}

func (q *Queue) giveBack() {
	q.wipeStaging()
	q.pool.addIdle(q.stream)
	q.makeRoom()
}

// makeRoom lets another queue take this one's place.
func (q *Queue) makeRoom() {
	<-q.pool.tickets
	if q.leave != nil {
		q.leave()
	}
}
