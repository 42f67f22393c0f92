package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/sched"
	"github.com/montgpu/montgpu/kernels"
)

// taskSet is work for a kernel of kernels/tasks.cuh. It names a task by a number of its own.
type taskSet interface {
	// shared returns what lies at the start of memory.
	shared() []byte
	// size returns the bytes of a task's record, and of memory that only the kernel uses.
	size(task int) (record, scratch int)
	lengths(tasks []int) sched.Lengths
	// pack writes the records [lo, hi) of a chunk, and unpack takes their results. Both run on all cores.
	pack(c *taskChunk, lo, hi int)
	unpack(c *taskChunk, lo, hi int)
}

// taskFamily is what the kernels of one source have in common.
type taskFamily struct {
	// prepares says that the module has a function "prepare", which runs first.
	prepares bool
	// cost returns the fields of a Machine that depend on the task, with times in clocks.
	cost func(d cuda.Device, k *kernels.TaskKernel) sched.Machine
	// trial returns a few tasks, and what says whether their results are right.
	trial func(k *kernels.TaskKernel) (set taskSet, count int, right func() bool)
}

func (f *taskFamily) machine(d cuda.Device, k *kernels.TaskKernel) sched.Machine {
	m, clock := f.cost(d, k), 1e6/float64(d.ClockKHz)
	m.Latency, m.Share = m.Latency*clock, m.Share*clock
	m.Multiprocessors, m.Warps, m.Width, m.LaunchTime = d.Multiprocessors, k.Blocks*k.Threads/32, 32/k.Lanes, launchTime
	return m
}

// taskKernel is a task's kernel on a card.
type taskKernel struct{ run, prepare cuda.Function }

// taskRun is one pass over a set of tasks, which any number of cards share.
type taskRun struct {
	run
	family *taskFamily
	kernel *kernels.TaskKernel
	set    taskSet
	// chunkBytes bounds the records of a chunk.
	chunkBytes int
	// plan, if not nil, takes the place of the model's pick.
	plan *sched.Plan
	// unfinished is how many tasks of a chunk may be unpacked before they are done.
	unfinished int
	// stopped, if not nil, is told how many tasks each launch has ended.
	stopped func(tasks int)

	// record and scratch are the sizes of the first task, which stand for all.
	record, scratch int
	// busy is the cards' time from each chunk's first launch to the end of its last.
	busy atomic.Int64
}

func (r *taskRun) enqueue(tasks []int) {
	r.record, r.scratch = r.set.size(tasks[0])
	r.putBack(tasks)
}

// indices returns the numbers below n.
func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// cardsFor returns the cards that would share n tasks: as many as those can fill.
func (b *Backend) cardsFor(k *kernels.TaskKernel, n int) (cards []*card, err error) {
	for _, c := range b.cards {
		if obstacle := c.obstacle(&k.Module); obstacle != nil {
			err = obstacle
			continue
		}
		cards = append(cards, c)
		if n -= c.Multiprocessors * k.Threads / k.Lanes; n <= 0 {
			break
		}
	}
	if len(cards) == 0 {
		return nil, err
	}
	return cards, nil
}

// runTasks runs some tasks of a set. After an error, r.left() has those that were not unpacked.
func (b *Backend) runTasks(ctx context.Context, r *taskRun, tasks []int) error {
	r.leave = ctx.Done()
	r.enqueue(tasks)
	cards, err := b.cardsFor(r.kernel, len(tasks))
	if err != nil {
		return err
	}
	defer func() { b.kernelTime.Add(r.busy.Load()) }()
	return concurrently(ctx, len(cards), func(ctx context.Context, i int) error {
		k, err := cards[i].readyForTasks(ctx, r.family, r.kernel)
		if err == nil {
			err = cards[i].serveTasks(ctx, k, r, ceilDiv(len(tasks), len(cards)))
		}
		return cards[i].fault(err)
	})
}

// readyForTasks returns a kernel that has passed its self-test.
func (c *card) readyForTasks(ctx context.Context, f *taskFamily, k *kernels.TaskKernel) (taskKernel, error) {
	return setUp(ctx, c, &k.Module, func() (loaded taskKernel, err error) {
		if loaded.run, err = c.function(&k.Module, "run"); err == nil && f.prepares {
			loaded.prepare, err = c.function(&k.Module, "prepare")
		}
		if err != nil {
			return loaded, err
		}
		set, count, right := f.trial(k)
		r := &taskRun{family: f, kernel: k, set: set, chunkBytes: chunkBytes}
		r.enqueue(indices(count))
		if err = c.serveTasks(context.Background(), loaded, r, count); err == nil && !right() {
			err = &device.Fault{Device: c.Ordinal, Kind: device.ErrSelfTest, Cause: fmt.Errorf("%s on %s", k.Name, c.Name)}
		}
		return loaded, err
	})
}

// serveTasks works on a run, with at most `most` tasks in a chunk, until none is
// waiting. It answers a lack of memory as serveWith does.
func (c *card) serveTasks(ctx context.Context, k taskKernel, r *taskRun, most int) error {
	workers := min(c.bulk.lanes(), ceilDiv(most, max(1, min(r.chunkBytes/r.record, c.bulk.room/(r.record+r.scratch)))))
	w := &taskWorker{taskRun: r, card: c, loaded: k, machine: r.family.machine(c.Device, r.kernel), room: c.bulk.room, most: most}
	w.watch = &stopwatch{card: c, overlapping: workers > 1}
	for {
		err := concurrently(ctx, workers, func(ctx context.Context, _ int) error { return w.work(ctx) })
		if err != nil && r.forsaken(w.watch) {
			return context.Canceled
		}
		short := c.outOfMemory(err) && w.room > r.record+r.scratch
		if short {
			err = errors.Join(c.bulk.release(), c.express.release())
		}
		if !short || err != nil {
			var busy time.Duration
			busy, err = w.watch.stop(err)
			r.busy.Add(int64(busy))
			return err
		}
		w.room, workers = w.room/2, 1
	}
}
