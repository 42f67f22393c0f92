package gpu

import (
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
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
	return own + max(0, a.rest.time()-cost.FirstPack)
}

// splitWork gives the first items of some work to other kernels, which run while the main kernel's first chunk is packed.
// That chunk then waits for them: side by side, no kernel's blocks would spread evenly over the card.
type splitWork struct {
	main  ladderWork
	rests []restWork
}

// restWork takes items until only so many are left.
type restWork struct {
	ladderWork
	leaves int
}

func (w splitWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	for _, rest := range w.rests {
		if own := len(waiting) - rest.leaves; own > 0 {
			l, chunk := rest.Fit(waiting[:own], room)
			l.Leads = true
			return l, chunk
		}
	}
	return w.main.Fit(waiting, room)
}
