package gpu

import (
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// A kernel's time rises in steps, each time that a multiprocessor gets another block or a larger one. Fine's steps
// are the smallest. So the items past a kernel's last whole step may be done sooner by one of Fine's.

// worthSplitting is the most of the time that a split may take, since its second kernel has to be set up.
const worthSplitting = 0.995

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
	if float64(head.time()) < worthSplitting*float64(a.time()) {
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
	// The rest's kernels run while the first chunk is packed, but the host still has the rest's own bytes to move.
	onHost := mult.Pipelined(0, a.rest.shape.Count, 3*a.rest.kernel.Width())
	return own + max(onHost, a.rest.time()-cost.FirstPack)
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
