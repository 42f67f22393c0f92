package card

import (
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// launchTime is how long a queue should run, by the model, before it looks at its context. That
// leaves a card four times slower within a quarter of a second, and the bulk streams together within one.
const launchTime = 60 * time.Millisecond

// Grid is the shape of a launch.
type Grid struct{ Blocks, Threads int }

// Covering returns the grid of whole blocks that has at least so many threads.
func (k Function) Covering(threads int) Grid {
	return Grid{Blocks: round.DivUp(threads, k.Threads), Threads: k.Threads}
}

// Launch queues a kernel that is predicted to take so long. If the queue would then hold more
// than launchTime, it first waits for what it has, and so notices a cancellation.
func (q *Queue) Launch(k Function, g Grid, predicted time.Duration, args ...uint64) {
	if q.queued > 0 && q.queued+predicted > launchTime && q.Wait() != nil {
		return
	}
	q.markStart()
	launch := cuda.Launch{Function: k.handle, Blocks: g.Blocks, Threads: g.Threads, Shared: k.shared, Args: args}
	q.do(func() error { return q.card.context.Launch(q.stream.handle, launch) })
	q.queued += max(predicted, cost.Launch)
}

// StepsPerLaunch returns how many steps of a predicted time one launch may take.
func StepsPerLaunch(step time.Duration) int { return max(1, int(launchTime/max(1, step))) }

// Cut has `launch` queue some steps of a predicted time each, in the fewest equal parts that are
// short enough. It stops at the queue's first error.
func (q *Queue) Cut(steps int, step time.Duration, launch func(first, end int)) {
	parts := round.DivUp(steps, StepsPerLaunch(step))
	for first := 0; first < steps && q.err == nil; parts-- {
		end := first + round.DivUp(steps-first, parts)
		launch(first, end)
		first = end
	}
}

// Fork waits for the queue, and then runs n pieces of work side by side, each on a queue of its own.
// Those have no buffers, and end when f returns. It suits kernels that do not fill the card alone.
func (q *Queue) Fork(n int, f func(i int, side *Queue)) {
	q.TimeAsOne(func() {
		q.markStart()
		if q.Wait() != nil {
			return
		}
		q.openSides(n)
		q.Fail(parallel.All(n, func(i int) error {
			f(i, q.sides[i])
			return q.sides[i].Wait()
		}))
		q.markStart()
	})
}

// openSides makes sure of n side queues.
func (q *Queue) openSides(n int) {
	for len(q.stream.sides) < n {
		q.stream.sides = append(q.stream.sides, &stream{card: q.card, urgent: q.stream.urgent})
	}
	for len(q.sides) < n {
		s := q.stream.sides[len(q.sides)]
		q.sides = append(q.sides, &Queue{ctx: q.ctx, waiting: q.waiting, card: q.card, stream: s, pending: []func() error{s.open}})
	}
}

// Flag returns a kernel's argument for a bool.
func Flag(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
