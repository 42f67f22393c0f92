package card

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/montgpu/montgpu/cuda"
)

// timer is a queue's part in counting kernel time. An interval runs from the first
// launch after a wait to the end of the last launch before the next wait.
type timer struct {
	// watch is nil for a side queue, whose time is its parent's.
	watch *stopwatch
	// open says that an interval has begun, and `launched` that a launch has no end recorded after it.
	open, launched bool
	// held keeps the interval open through waits.
	held bool
}

// TimeAsOne counts the gaps between f's launches as kernel time too.
func (q *Queue) TimeAsOne(f func()) {
	before := q.timer.held
	q.timer.held = true
	f()
	q.timer.held = before
}

// markStart comes before each launch.
func (q *Queue) markStart() {
	t := &q.timer
	if t.watch == nil {
		return
	}
	if !t.open {
		q.do(func() error { return q.card.context.Record(q.stream.handle, q.stream.began) })
	}
	t.open = true
	t.launched = true
}

// markEnd comes before all that is not a launch.
func (q *Queue) markEnd() {
	if q.timer.launched {
		q.do(func() error { return q.card.context.Record(q.stream.handle, q.stream.ended) })
		q.timer.launched = false
	}
}

// countTime comes after each wait.
func (q *Queue) countTime() {
	if t := &q.timer; t.open && !t.held {
		q.do(func() error { return t.watch.lap(q.stream) })
		t.open = false
	}
}

// stopwatch adds to a card's kernel time, by the card's own clock, the time during
// which any kernel of one call was running.
type stopwatch struct {
	card *Card
	// overlapping says that intervals may overlap, so they are kept until stop, and not just added.
	overlapping bool

	mu        sync.Mutex
	origin    cuda.Event
	intervals []interval
	// stopped makes it ignore the chunks that their call has left behind.
	stopped bool
}

// interval is measured from the stopwatch's origin.
type interval struct{ from, to time.Duration }

// setOrigin waits for the stream, which should so be empty.
func (w *stopwatch) setOrigin(s *stream) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.origin != 0 || w.stopped {
		return nil
	}
	gpu := w.card.context
	origin, err := gpu.NewEvent(false)
	if err != nil {
		return err
	}
	if err = gpu.Record(s.handle, origin); err == nil {
		err = gpu.Wait(origin)
	}
	if err != nil {
		return cmp.Or(err, gpu.DestroyEvent(origin))
	}
	w.origin = origin
	return nil
}

// lap takes note of the time between a stream's events, which have passed.
func (w *stopwatch) lap(s *stream) error {
	length, err := w.card.context.Elapsed(s.began, s.ended)
	if err != nil || !w.overlapping {
		w.card.kernelTime.Add(int64(length))
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return nil
	}
	from, err := w.card.context.Elapsed(w.origin, s.began)
	w.intervals = append(w.intervals, interval{from, from + length})
	return err
}

// stop counts the union of the intervals that were kept.
func (w *stopwatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	slices.SortFunc(w.intervals, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	var reached time.Duration
	for _, i := range w.intervals {
		w.card.kernelTime.Add(int64(max(0, i.to-max(i.from, reached))))
		reached = max(reached, i.to)
	}
	if origin := w.origin; origin != 0 {
		// The call's results do not depend on this. classify takes note of a lost context.
		w.card.background.Go(func() { _ = w.card.classify(w.card.context.DestroyEvent(origin)) })
	}
}
