package gpu

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"sync"

	"github.com/montgpu/montgpu/cuda"
)

// A card's memory is divided between bulk lanes, enough to keep it busy through
// copies and packing, and express lanes. Those have urgent streams and take only
// whole small groups, which so never queue behind a large one.
const (
	bulkLanes    = 4
	minBulkRoom  = 16 << 20
	expressLanes = 32
	expressRoom  = 8 << 20
	// Freeing a buffer waits for the whole card, so buffers start large enough to seldom grow.
	minDeviceBuffer = expressRoom
	minPinnedBuffer = 1 << 20
)

// pool lends lanes, first come first served. It makes them as they are needed.
type pool struct {
	card   *card
	urgent bool
	// room is the most device memory that one lane may hold.
	room    int
	tickets chan struct{}

	mu   sync.Mutex
	idle []*lane
	// largest is the most that any chunk has needed. Every lane grows to it when next
	// borrowed, so that a steady load stops allocating soon, and not lane by lane.
	largest buffers
}

// buffers is a lane's bytes on the device and in pinned memory.
type buffers struct{ memory, staging int }

// level returns the buffers that a lane is to have for a need, within `room`.
func (p *pool) level(need buffers, room int) buffers {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.largest = buffers{max(p.largest.memory, need.memory), max(p.largest.staging, need.staging)}
	return buffers{min(p.largest.memory, room), min(p.largest.staging, room)}
}

func newPools(c *card, limit int64) (bulk, express *pool) {
	small := min(expressLanes, limit/8/expressRoom)
	limit -= small * expressRoom
	large := min(max(limit/minBulkRoom, 1), bulkLanes)
	return &pool{card: c, room: int(min(limit/large, math.MaxInt/2)), tickets: make(chan struct{}, large)},
		&pool{card: c, urgent: true, room: expressRoom, tickets: make(chan struct{}, small)}
}

func (p *pool) lanes() int { return cap(p.tickets) }

// borrow returns a lane, which must be given back to its pool.
func (p *pool) borrow(ctx context.Context) (*lane, error) {
	select {
	case p.tickets <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return &lane{card: p.card, pool: p, urgent: p.urgent}, nil
	}
	l := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return l, nil
}

// giveBack wipes a lane's staging of secrets and takes the lane back, as soon as it is idle.
func (p *pool) giveBack(l *lane) {
	if busy := l.busy; busy != nil {
		l.busy = nil
		p.card.background.Go(func() {
			<-busy
			p.giveBack(l)
		})
		return
	}
	clear(l.secrets)
	l.secrets = nil
	p.mu.Lock()
	p.idle = append(p.idle, l)
	p.mu.Unlock()
	<-p.tickets
}

// release frees the lanes that are not in use.
func (p *pool) release() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for _, l := range p.idle {
		errs = append(errs, l.release())
	}
	p.idle, p.largest = nil, buffers{}
	return errors.Join(errs...)
}

// lane is a stream with the buffers for one chunk. It makes each part when first asked to.
type lane struct {
	card   *card
	pool   *pool // nil if it is not lent
	urgent bool

	stream cuda.Stream
	// began and ended enclose the kernels. The host waits on spin or on sleep.
	began, ended, spin, sleep cuda.Event

	memory     cuda.Ptr
	memorySize int
	staging    cuda.Pinned
	// secrets is the part of staging that must be wiped.
	secrets []byte
	// busy, if not nil, is closed when the work that the borrower did not wait for has ended.
	busy chan struct{}
}

// await runs f, which touches nothing of the caller's, but waits for it only until `leave` is
// closed. On a crowded card a launch, or a call that frees memory, can be held up for seconds.
// After context.Canceled the lane may only be given back.
func (l *lane) await(leave <-chan struct{}, f func() error) error {
	if leave == nil {
		return f()
	}
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = f()
	}()
	select {
	case <-done:
		return err
	case <-leave:
		l.busy = done
		return context.Canceled
	}
}

// awaitBuffers is reserve under await, for a pool's lane. Both sizes are positive, and within `room`.
func (l *lane) awaitBuffers(leave <-chan struct{}, memory, staging, room int) error {
	want := l.pool.level(buffers{memory, staging}, room)
	if l.memorySize >= want.memory && len(l.staging) >= want.staging {
		return nil
	}
	return l.await(leave, func() error { return l.reserve(want.memory, want.staging, room) })
}

// reserve gives the lane buffers of at least the given sizes, and at most `room`.
func (l *lane) reserve(memory, staging, room int) (err error) {
	gpu := l.card.context
	if l.stream == 0 {
		if l.stream, err = gpu.NewStream(l.urgent); err != nil {
			return err
		}
	}
	for _, e := range l.events() {
		if *e == 0 {
			if *e, err = gpu.NewEvent(e == &l.sleep); err != nil {
				return err
			}
		}
	}
	generous := func(need, least int) int { return min(max(1<<bits.Len(uint(need-1)), least), room) }
	if l.memorySize < memory {
		if err := l.freeMemory(); err != nil {
			return err
		}
		size := generous(memory, minDeviceBuffer)
		if l.memory, err = l.card.allocate(size); err != nil {
			return err
		}
		l.memorySize = size
	}
	if len(l.staging) < staging {
		if err := l.freeStaging(); err != nil {
			return err
		}
		l.staging, err = gpu.AllocPinned(generous(staging, minPinnedBuffer))
		l.card.pinnedBytes.Add(int64(len(l.staging)))
	}
	return err
}

func (l *lane) events() [4]*cuda.Event {
	return [...]*cuda.Event{&l.began, &l.ended, &l.spin, &l.sleep}
}

func (l *lane) freeMemory() error {
	if l.memorySize == 0 {
		return nil
	}
	l.card.deviceBytes.Add(-int64(l.memorySize))
	l.memorySize = 0
	return l.card.context.Free(l.memory)
}

func (l *lane) freeStaging() error {
	staging := l.staging
	if staging == nil {
		return nil
	}
	l.card.pinnedBytes.Add(-int64(len(staging)))
	l.staging = nil
	return l.card.context.FreePinned(staging)
}

func (l *lane) release() error {
	errs := []error{l.freeMemory(), l.freeStaging()}
	for _, e := range l.events() {
		if *e != 0 {
			errs = append(errs, l.card.context.DestroyEvent(*e))
		}
	}
	if l.stream != 0 {
		errs = append(errs, l.card.context.DestroyStream(l.stream))
	}
	return errors.Join(errs...)
}
