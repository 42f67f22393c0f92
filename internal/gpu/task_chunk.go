package gpu

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/sched"
)

const (
	// placeBytes is the unit in which a kernel's lists give the places of records.
	placeBytes = 16
	// countersBytes is the size of the kernel's Counters, of which the first counts the survivors.
	countersBytes = 8
	// taskGrain is how many records one core packs or unpacks at a time.
	taskGrain = 256
)

// taskWork is one card's work on a set of tasks.
type taskWork struct {
	tasks
	loaded card.Function
	model  sched.Model
	most   int
}

func (w *taskWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	n := largest(min(len(waiting), w.most), func(n int) bool {
		l, _ := w.place(waiting[:n])
		return l.DeviceBytes() <= room
	})
	return w.place(waiting[:n])
}

func (w *taskWork) place(items []int) (*card.Layout, card.Chunk) {
	l, n := &card.Layout{Items: items}, len(items)
	c := &taskChunk{taskWork: w, items: items, shared: w.set.shared()}
	c.records = l.InputOutput(len(c.shared) + n*w.set.recordSize())
	c.counters = l.InputOutput(countersBytes)
	c.lists = [2]card.Region{l.Input(4 * n), l.Scratch(4 * n)}
	return l, c
}

type taskChunk struct {
	*taskWork
	items  []int
	shared []byte
	// records begins with what the tasks share. Each pass over one list makes the other of its survivors.
	records, counters card.Region
	lists             [2]card.Region
}

// eachRecord shows f every record, with its position in the chunk and its offset in the region.
func (c *taskChunk) eachRecord(ctx context.Context, f func(i, offset int, record []byte)) error {
	staging, size := c.records.Bytes(), c.set.recordSize()
	return parallel.For(ctx, len(c.items), taskGrain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			offset := len(c.shared) + i*size
			f(i, offset, staging[offset:][:size])
		}
	})
}

func (c *taskChunk) Pack(ctx context.Context) error {
	copy(c.records.Bytes(), c.shared)
	clear(c.counters.Bytes())
	list := c.lists[0].Bytes()
	return c.eachRecord(ctx, func(i, offset int, record []byte) {
		c.set.pack(record, c.items[i])
		binary.LittleEndian.PutUint32(list[4*i:], uint32(offset/placeBytes))
	})
}

// Enqueue counts the waits between passes as kernel time, since they are a cost of the schedule.
func (c *taskChunk) Enqueue(q *card.Queue) {
	pending, plan := len(c.items), c.plan
	if plan == nil {
		plan = new(c.model.Pick(c.set.lengths(c.items), pending))
	}
	q.TimeAsOne(func() {
		for pass := 0; pass == 0 || pending > c.unfinished; pass++ {
			c.launchPass(q, *plan, pass, pending)
			q.Download(c.counters.Bytes(), c.counters.Ptr())
			if q.Wait() != nil {
				return
			}
			survivors := int(binary.LittleEndian.Uint32(c.counters.Bytes()))
			pending = survivors
		}
	})
}

func (c *taskChunk) launchPass(q *card.Queue, plan sched.Settings, pass, pending int) {
	if pass > 0 {
		q.Zero(c.counters.Ptr(), countersBytes)
	}
	list, survivors := c.lists[pass%2], c.lists[1-pass%2]
	for first := 0; first < pending && q.Err() == nil; {
		shape := c.model.Launch(plan, pending, pending-first)
		predicted := min(plan.Time, time.Duration(shape.Steps)*c.model.StepTime(shape.Workers))
		q.Launch(c.loaded, c.loaded.Covering(shape.Workers*c.kernel.Lanes), predicted,
			c.records.Arg(), list.From(4*first).Arg(), survivors.Arg(), c.counters.Arg(),
			uint64(shape.Tasks), uint64(plan.Schedule), uint64(plan.Refill), uint64(shape.Steps))
		first += shape.Tasks
	}
}

func (c *taskChunk) Unpack() (declined []int) {
	_ = c.eachRecord(context.Background(), func(i, _ int, record []byte) { c.set.unpack(record, c.items[i]) })
	return nil
}
