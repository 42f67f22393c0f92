package gpu

import (
	"context"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// A kernel's time rises in steps, each time that a multiprocessor gets another block or a larger one. Fine's steps
// are the smallest. So the items past a kernel's last whole step may be done sooner by one of Fine's.

// split returns the assignment with those items given to Fine, if that is quicker. They may be split again.
func (a assignment) split() assignment {
	head, rest := a, a
	rest.shape.Count %= a.kernel.Step()
	head.shape.Count -= rest.shape.Count
	if rest.shape.Count == 0 || head.shape.Count == 0 {
		return a
	}
	var err error
	rest.kernel, err = a.catalog.Choose(rest.shape, batch.Fine)
	if err != nil || rest.kernel == a.kernel {
		return a
	}
	// Fewer items may be quicker on another of the strategy's kernels.
	if k, err := a.catalog.Choose(head.shape, a.kernel.Strategy()); err == nil {
		head.kernel = k
	}
	rest = rest.split()
	head.rest = &rest
	if head.time() < a.time() {
		return head
	}
	return a
}

// time predicts that of the assignment's powers.
func (a assignment) time() time.Duration {
	own := partOn(a.kernel, a.shape).time
	if a.rest == nil {
		return own
	}
	return own + a.rest.time() - cost.Chunk // they share one
}

// splitWork gives the last items of some work to other kernels. They join the last chunk, so that their
// blocks follow the others. If they ran side by side, no kernel's would spread evenly over the card.
type splitWork struct {
	main  ladderWork
	rests []restWork
}

type restWork struct {
	ladderWork
	items int
}

func (w splitWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	head := len(waiting)
	for _, rest := range w.rests {
		head -= rest.items
	}
	if head <= 0 {
		return w.main.Fit(waiting, room)
	}
	l, chunk := w.main.Fit(waiting[:head], room)
	if len(l.Items) < head {
		return l, chunk
	}
	parts, left := splitChunk{chunk}, waiting[head:]
	for _, rest := range w.rests {
		l.Items, left = left[:rest.items], left[rest.items:]
		parts = append(parts, rest.place(l, mult.WidestWindow))
	}
	l.Items = waiting
	if !fitsIn(l, room) {
		return w.main.Fit(waiting[:head], room)
	}
	return l, parts
}

type splitChunk []card.Chunk

func (c splitChunk) Pack(ctx context.Context) error {
	for _, part := range c {
		if err := part.Pack(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c splitChunk) Enqueue(q *card.Queue) {
	for _, part := range c {
		part.Enqueue(q)
	}
}

func (c splitChunk) Unpack() (declined []int) {
	for _, part := range c {
		declined = append(declined, part.Unpack()...)
	}
	return declined
}
