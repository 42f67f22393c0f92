package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// A kernel's time rises in steps, each time that a multiprocessor gets another block or a larger one. Fine's steps
// are the smallest. So the items past a kernel's last whole step may be done sooner by one of Fine's.

// splitOf returns a lone card's assignment with those items given to Fine. Several cards share their chunks instead.
func splitOf(cards []assignment) (split assignment, ok bool) {
	if len(cards) != 1 {
		return split, false
	}
	split = cards[0]
	rest := split
	rest.shape.Count %= split.kernel.Step()
	split.shape.Count -= rest.shape.Count
	if rest.shape.Count == 0 || split.shape.Count == 0 {
		return split, false
	}
	var err error
	rest.kernel, err = rest.catalog.Choose(rest.shape, batch.Fine)
	split.rest = &rest
	return split, err == nil && rest.kernel != split.kernel
}

// splitWork gives the last items of some work to another kernel. They join the last chunk, so that their
// blocks follow the others. If they ran side by side, neither kernel's would spread evenly over the card.
type splitWork struct {
	main, rest ladderWork
	restItems  int
}

func (w splitWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	head := len(waiting) - w.restItems
	if head <= 0 {
		return w.main.Fit(waiting, room)
	}
	l, chunk := w.main.Fit(waiting[:head], room)
	if len(l.Items) < head {
		return l, chunk
	}
	l.Items = waiting[head:]
	rest := w.rest.place(l, mult.WidestWindow)
	l.Items = waiting
	if !fitsIn(l, room) {
		return w.main.Fit(waiting[:head], room)
	}
	return l, splitChunk{chunk, rest}
}

type splitChunk struct{ main, rest card.Chunk }

func (c splitChunk) Pack(ctx context.Context) error {
	if err := c.main.Pack(ctx); err != nil {
		return err
	}
	return c.rest.Pack(ctx)
}

func (c splitChunk) Enqueue(q *card.Queue) {
	c.main.Enqueue(q)
	c.rest.Enqueue(q)
}

func (c splitChunk) Unpack() (declined []int) { return append(c.main.Unpack(), c.rest.Unpack()...) }
