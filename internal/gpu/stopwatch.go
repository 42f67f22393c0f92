package gpu

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/montgpu/montgpu/cuda"
)

// stopwatch measures, by a card's own clock, the time during which any kernel of
// one run was running.
type stopwatch struct {
	card *card
	// overlapping says that chunks may run at once, so their times cannot just be added.
	overlapping bool

	mu     sync.Mutex
	origin cuda.Event
	spans  []span
	// stopped makes it ignore the chunks that their run has left behind.
	stopped bool
}

type span struct{ from, to time.Duration }

// start is called before each chunk.
func (w *stopwatch) start(l *lane) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.overlapping || w.origin != 0 || w.stopped {
		return nil
	}
	gpu := w.card.context
	origin, err := gpu.NewEvent(false)
	if err != nil {
		return err
	}
	if err = gpu.Record(l.stream, origin); err == nil {
		err = gpu.Wait(origin)
	}
	if err != nil {
		return cmp.Or(err, gpu.DestroyEvent(origin))
	}
	w.origin = origin
	return nil
}

// lap adds the time between a lane's events, which have passed.
func (w *stopwatch) lap(l *lane) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return nil
	}
	var from time.Duration
	if w.overlapping {
		from, err = w.card.context.Elapsed(w.origin, l.began)
	} else if len(w.spans) > 0 {
		from = w.spans[len(w.spans)-1].to
	}
	if err != nil {
		return err
	}
	length, err := w.card.context.Elapsed(l.began, l.ended)
	w.spans = append(w.spans, span{from, from + length})
	return err
}

// stop returns the length of the spans' union, and the run's error or else its own.
func (w *stopwatch) stop(err error) (time.Duration, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped = true; w.origin != 0 {
		err = cmp.Or(err, w.card.context.DestroyEvent(w.origin))
	}
	slices.SortFunc(w.spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var total, reached time.Duration
	for _, s := range w.spans {
		total += max(0, s.to-max(s.from, reached))
		reached = max(reached, s.to)
	}
	return total, err
}
