package gpu

import (
	"context"
	"encoding/binary"
	"fmt"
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

// runChunk unpacks a chunk only if it succeeds. Either way it leaves the lane idle.
func (w *taskWorker) runChunk(ctx context.Context, l *lane, c *taskChunk) error {
	if err := l.reserve(c.end(), c.list(1), w.room); err != nil {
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
	if err := w.compute(ctx, l, c); err != nil {
		return l.abandon(err, false)
	}
	return parallel.For(context.Background(), len(c.tasks), taskGrain, func() func(lo, hi int) {
		return func(lo, hi int) { w.set.unpack(c, lo, hi) }
	})
}

// compute takes a packed chunk through the GPU. Each pass over the list makes the next list of its survivors.
func (w *taskWorker) compute(ctx context.Context, l *lane, c *taskChunk) (err error) {
	gpu, k, pending := w.card.context, w.kernel, len(c.tasks)
	plan := w.plan
	if plan == nil {
		plan = new(w.machine.Pick(w.set.lengths(c.tasks), pending))
	}
	then := func(f func() error) {
		if err == nil {
			err = f()
		}
	}
	at := func(offset int) cuda.Ptr { return l.memory + cuda.Ptr(offset) }
	launch := func(f cuda.Function, workers int, args ...uint64) error {
		return gpu.Launch(l.stream, cuda.Launch{Function: f, Blocks: ceilDiv(workers*k.Lanes, k.Threads), Threads: k.Threads, Args: args})
	}
	counters := l.staging[c.counters():][:placeBytes]
	clear(counters)

	then(func() error { return w.watch.start(l) })
	then(func() error { return gpu.Upload(l.stream, l.memory, l.staging[:c.list(1)]) })
	then(func() error { return gpu.Record(l.stream, l.began) })
	if w.family.prepares {
		then(func() error {
			return launch(w.loaded.prepare, pending, uint64(l.memory), uint64(at(c.list(0))), uint64(pending))
		})
	}
	for pass := 0; err == nil && (pass == 0 || pending > w.leave); pass++ {
		if pass > 0 {
			then(func() error { return gpu.Zero(l.stream, at(c.counters()), placeBytes) })
		}
		for first := 0; err == nil && first < pending; {
			shape := w.machine.Launch(*plan, pending, pending-first)
			then(ctx.Err)
			then(func() error {
				return launch(w.loaded.run, shape.Workers, uint64(l.memory), uint64(at(c.list(pass%2)+4*first)), uint64(at(c.list(1-pass%2))),
					uint64(at(c.counters())), uint64(shape.Tasks), uint64(plan.Schedule), uint64(plan.Refill), uint64(shape.Steps))
			})
			then(func() error { return gpu.Record(l.stream, l.ended) })
			then(func() error { return gpu.Download(l.stream, counters, at(c.counters())) })
			then(func() error {
				return l.wait(min(plan.Time, time.Duration(shape.Steps)*w.machine.StepTime(shape.Workers)))
			})
			first += shape.Tasks
		}
		survivors := int(binary.LittleEndian.Uint32(counters))
		if w.stopped != nil && err == nil {
			w.stopped(pending - survivors)
		}
		pending = survivors
	}
	then(func() error { return w.watch.lap(l) })
	then(func() error { return gpu.Download(l.stream, l.staging[:c.counters()], l.memory) })
	then(func() error { return l.wait(0) })
	return err
}
