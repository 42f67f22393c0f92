package gpu

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/sched"
)

const (
	// placeBytes is the unit of a place in a task kernel's memory. Every size is a multiple of it.
	placeBytes = 16
	// taskGrain is how many records one core packs or unpacks at a time.
	taskGrain = 256
)

// taskChunk is some tasks with their places in a lane. Memory holds what the tasks
// share, their records, the counters, two lists and the scratch space. Staging agrees
// with it up to the end of the first list.
type taskChunk struct {
	tasks []int
	// records and scratches have the offset at which each task's part begins, and then the end.
	records, scratches []int
	staging            []byte
}

func (c *taskChunk) counters() int { return c.records[len(c.tasks)] }

// list returns the offset of list 0 or 1, or for 2 that of the scratch space.
func (c *taskChunk) list(i int) int {
	return c.counters() + placeBytes*(1+i*ceilDiv(4*len(c.tasks), placeBytes))
}

func (c *taskChunk) end() int { return c.list(2) + c.scratches[len(c.tasks)] }

func (c *taskChunk) record(i int) []byte { return c.staging[c.records[i]:c.records[i+1]] }

func (c *taskChunk) scratchPlace(i int) int { return (c.list(2) + c.scratches[i]) / placeBytes }

// taskWorker is a card's part in a run. Its goroutines share it.
type taskWorker struct {
	*taskRun
	card    *card
	loaded  taskKernel
	machine sched.Machine
	watch   *stopwatch
	// room bounds the memory of a chunk, and most its tasks.
	room, most int
}

// work runs chunks until no task is waiting.
func (w *taskWorker) work(ctx context.Context) error {
	for w.pending() {
		l, err := w.card.bulk.borrow(ctx)
		if err != nil {
			return err
		}
		c, err := w.nextChunk()
		if len(c.tasks) > 0 {
			if err = w.runChunk(ctx, l, c); err != nil {
				w.putBack(c.tasks)
			}
		}
		w.card.bulk.giveBack(l)
		if err != nil {
			return err
		}
	}
	return nil
}

// nextChunk takes as many of the waiting tasks as fit.
func (w *taskWorker) nextChunk() (*taskChunk, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.waiting) - 1
	if last < 0 {
		return &taskChunk{}, nil
	}
	waiting := w.waiting[last]
	likely := 1 + min(len(waiting), w.most, w.chunkBytes/w.record)
	c := &taskChunk{records: append(make([]int, 0, likely), len(w.set.shared())), scratches: make([]int, 1, likely)}
	for n := 0; n < min(len(waiting), w.most) && c.records[n] < w.chunkBytes; n++ {
		record, scratch := w.set.size(waiting[n])
		c.tasks, c.records, c.scratches = waiting[:n+1], append(c.records, c.records[n]+record), append(c.scratches, c.scratches[n]+scratch)
		if need := c.end(); need > w.room {
			if c.tasks = waiting[:n]; n > 0 {
				break
			}
			cause := fmt.Errorf("%s needs %d bytes at the least, and has %d", w.kernel.Name, need, w.room)
			return c, &device.Fault{Device: w.card.Ordinal, Kind: device.ErrOutOfMemory, Cause: cause}
		}
	}
	if w.waiting[last] = waiting[len(c.tasks):]; len(c.tasks) == len(waiting) {
		w.waiting = w.waiting[:last]
	}
	return c, nil
}

// runChunk unpacks a chunk only if it succeeds.
func (w *taskWorker) runChunk(ctx context.Context, l *lane, c *taskChunk) error {
	if err := l.awaitBuffers(w.leave, c.end(), c.list(1), w.room); err != nil {
		return err
	}
	c.staging = l.staging
	copy(c.staging, w.set.shared())
	err := parallel.For(ctx, len(c.tasks), taskGrain, func() func(lo, hi int) {
		return func(lo, hi int) {
			w.set.pack(c, lo, hi)
			for i := lo; i < hi; i++ {
				binary.LittleEndian.PutUint32(c.staging[c.list(0)+4*i:], uint32(c.records[i]/placeBytes))
			}
		}
	})
	if err != nil {
		return err
	}
	if err := w.await(ctx, l, c); err != nil {
		return err
	}
	return parallel.For(context.Background(), len(c.tasks), taskGrain, func() func(lo, hi int) {
		return func(lo, hi int) { w.set.unpack(c, lo, hi) }
	})
}

// await has a packed chunk computed. The lane's work may outlast it, but then neither
// looks at the set nor reports progress.
func (w *taskWorker) await(ctx context.Context, l *lane, c *taskChunk) error {
	plan := w.plan
	if plan == nil {
		plan = new(w.machine.Pick(w.set.lengths(c.tasks), len(c.tasks)))
	}
	var reporting sync.Mutex
	stopped := w.stopped
	defer func() {
		reporting.Lock()
		defer reporting.Unlock()
		stopped = nil
	}()
	return l.await(w.leave, func() error {
		return w.compute(ctx, l, c, *plan, func(tasks int) {
			reporting.Lock()
			defer reporting.Unlock()
			if stopped != nil {
				stopped(tasks)
			}
		})
	})
}

// compute takes a packed chunk through the GPU, and leaves the lane idle. Each pass over the
// list makes the next list of its survivors.
func (w *taskWorker) compute(ctx context.Context, l *lane, c *taskChunk, plan sched.Plan, stopped func(tasks int)) error {
	q, k, pending := &sequence{lane: l}, w.kernel, len(c.tasks)
	at := func(offset int) uint64 { return uint64(l.memory) + uint64(offset) }
	launch := func(f cuda.Function, workers int, args ...uint64) {
		q.launch(cuda.Launch{Function: f, Blocks: ceilDiv(workers*k.Lanes, k.Threads), Threads: k.Threads, Args: args})
	}
	counters := l.staging[c.counters():c.list(0)]
	clear(counters)

	q.then(func() error { return w.watch.start(l) })
	q.upload(c.list(1))
	q.record(l.began)
	if w.family.prepares {
		launch(w.loaded.prepare, pending, at(0), at(c.list(0)), uint64(pending))
	}
	for pass := 0; q.err == nil && (pass == 0 || pending > w.unfinished); pass++ {
		if pass > 0 {
			q.zero(c.counters(), c.list(0))
		}
		for first := 0; q.err == nil && first < pending; {
			shape := w.machine.Launch(plan, pending, pending-first)
			q.then(ctx.Err)
			launch(w.loaded.run, shape.Workers, at(0), at(c.list(pass%2)+4*first), at(c.list(1-pass%2)),
				at(c.counters()), uint64(shape.Tasks), uint64(plan.Schedule), uint64(plan.Refill), uint64(shape.Steps))
			q.record(l.ended)
			q.download(c.counters(), c.list(0))
			q.wait(min(plan.Time, time.Duration(shape.Steps)*w.machine.StepTime(shape.Workers)))
			first += shape.Tasks
		}
		if q.err == nil {
			survivors := int(binary.LittleEndian.Uint32(counters))
			stopped(pending - survivors)
			pending = survivors
		}
	}
	q.then(func() error { return w.watch.lap(l) })
	q.download(0, c.counters())
	if q.wait(0); q.err != nil {
		return l.abandon(q.err, false)
	}
	return nil
}
