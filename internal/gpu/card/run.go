package card

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// Work is what an operation does to items on one card. Items are numbers whose meaning is its own.
type Work interface {
	// Fit lays out a chunk of the first waiting items: as many as are worth running together
	// within `room` bytes of device memory. If none fits, it lays out the smallest chunk that there is.
	Fit(waiting []int, room int) (*Layout, Chunk)
}

// Chunk is some items on their way through a card. All three methods run before [Run] returns.
type Chunk interface {
	// Pack fills the staging of the layout's inputs.
	Pack(ctx context.Context) error
	// Enqueue launches the kernels.
	Enqueue(q *Queue)
	// Unpack stores the results, except those of the items that it returns. It is called only
	// when nothing can fail any more, so the CPU can take over a batch that overwrites its operands.
	Unpack() (declined []int)
}

// Request is some items for some cards.
type Request struct {
	Items []int
	Cards []*Card
	// Work sets up the kernels on one of the cards, and returns the work for it.
	Work    func(ctx context.Context, card int) (Work, error)
	Secrecy Secrecy
	// InFlight, if not 0, bounds the chunks that a card has at once.
	InFlight int
	// Timed, if not nil, is told how many items a card has done and for how long its kernels ran, if nothing else did.
	Timed func(card, items int, busy time.Duration)
}

// Outcome lists the items that have no result.
type Outcome struct {
	// Left has those that were not reached, which only an error leaves, and Declined those that Unpack returned.
	Left, Declined []int
}

// Run takes a request's items through its cards, in chunks.
//
// The items wait in one list. Each card has a few workers, and a worker borrows a queue, takes a
// chunk from the list, and packs, runs and unpacks it. So copies overlap with kernels, memory is
// bounded by the queues, and a faster card takes more of the chunks.
func Run(ctx context.Context, request Request) (Outcome, error) {
	if len(request.Items) == 0 {
		return Outcome{}, nil
	}
	r := &run{Request: request, waiting: [][]int{request.Items}}
	err := parallel.All(len(r.Cards), func(i int) error {
		err := r.serve(ctx, i)
		if err != nil {
			r.stopped.Store(true)
		}
		return err
	})
	return Outcome{Left: slices.Concat(r.waiting...), Declined: r.declined}, err
}

// run is a request in progress.
type run struct {
	Request
	// stopped says that a card has failed, so no more chunks are taken.
	stopped atomic.Bool

	mu       sync.Mutex
	waiting  [][]int
	declined []int
}

func (r *run) pending() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.waiting) > 0 && !r.stopped.Load()
}

// take returns the next chunk, or nil when all items have been taken. The caller holds the lock.
func (r *run) take(w Work, room int) (*Layout, Chunk) {
	last := len(r.waiting) - 1
	if last < 0 {
		return nil, nil
	}
	layout, chunk := w.Fit(r.waiting[last], room)
	r.waiting[last] = r.waiting[last][len(layout.Items):]
	if len(r.waiting[last]) == 0 {
		r.waiting = r.waiting[:last]
	}
	return layout, chunk
}

func (r *run) putBack(items []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, items)
}

func (r *run) decline(items []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.declined = append(r.declined, items...)
}

// serve has one card work until no item is waiting.
func (r *run) serve(ctx context.Context, index int) error {
	work, err := r.Work(ctx, index)
	if err != nil {
		return err
	}
	c := r.Cards[index]
	s := &share{run: r, work: work, pool: c.pools.bulk, watch: &stopwatch{card: c}}
	first, _ := work.Fit(r.Items, s.pool.room)
	if err := s.admit(first, s.pool.room); err != nil {
		return err
	}
	chunks := round.DivUp(len(r.Items), len(first.Items))
	if express := c.pools.express; chunks == 1 && express.streams() > 0 && first.DeviceBytes() <= express.room {
		s.pool = express
	}
	workers := min(chunks, s.pool.streams(), cmp.Or(r.InFlight, chunks))
	s.watch.overlapping = workers > 1

	leave := c.enter()
	before := c.Stats().KernelTime
	err = s.runWorkers(ctx, workers, s.pool.room)
	if outOfMemory(err) {
		err = s.shrink(ctx)
	}
	if err != nil && s.watch.overlapping {
		c.background.Go(s.watch.stop) // a chunk that was left behind may hold it
	} else {
		s.watch.stop()
	}
	if alone := leave(); alone && err == nil && r.Timed != nil {
		r.Timed(index, int(s.done.Load()), c.Stats().KernelTime-before)
	}
	return err
}
