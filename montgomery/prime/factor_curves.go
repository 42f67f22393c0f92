package prime

import (
	"context"
	"sync"

	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/parallel"
)

// firstSigma is that of a number's first curve.
const firstSigma = 1 << 31

// firstToSeparate is the first level at which a curve that finds all of its number is run again with lower bounds.
// That runs alone, on one core, so below this level the next few curves of the batch are quicker.
const firstToSeparate = 2

// leastHalf is how many searches keep the host about as busy as their curves keep a GPU.
const leastHalf = 1 << 14

// levelPrograms has each level's program, which is made when a call first needs it.
type levelPrograms [len(levels)]func() (*ecm.Program, error)

func newLevelPrograms(ctx context.Context) (programs levelPrograms) {
	for i, l := range levels {
		programs[i] = sync.OnceValues(func() (*ecm.Program, error) { return ecm.NewProgram(ctx, l.b1, UsualB2*l.b1) })
	}
	return programs
}

// level returns that of the item's next curve, and how many curves it has left there. Past the last level those are none.
func (it *item) level() (level, curvesLeft int) {
	end := 0
	for level = range levels {
		end += levels[level].curves
		if it.curves < end {
			break
		}
	}
	return level, end - it.curves
}

// splitByCurves runs the lowest level that any item is at, for all that are at it. Each stops at a factor, or gives its last composite
// up if its budget allows no curve. A round counts as a step. The curves that run beside the one that finds a factor do not count.
func (c *call) splitByCurves(ctx context.Context, items []*item, programs *levelPrograms) error {
	lowest := len(levels)
	for _, it := range items {
		level, _ := it.level()
		lowest = min(lowest, level)
	}
	var program *ecm.Program
	var searching []*item
	var searches []*ecm.Search
	for _, it := range items {
		level, count := it.level()
		if level != lowest {
			continue
		}
		// A curve takes more steps than its B1, so a smaller budget needs no program.
		if int64(it.affords()) < levels[level].b1 {
			it.replace(nil)
			continue
		}
		var err error
		program, err = programs[level]()
		if err != nil {
			return err
		}
		count = min(count, it.affords()/program.Rounds())
		searching = append(searching, it)
		searches = append(searches, &ecm.Search{N: it.lastComposite(), FirstSigma: firstSigma + uint32(it.curves), Count: count})
	}
	if program == nil {
		return nil
	}

	searcher := searcher{call: c, program: program, separates: lowest >= firstToSeparate}
	if err := searcher.runInHalves(ctx, searches, leastHalf); err != nil {
		return err
	}
	return parallel.Each(ctx, len(searching), 64, func(i int) {
		it, s := searching[i], searches[i]
		it.curves += s.Tried
		it.spend(s.Tried * program.Rounds())
		if s.Factor != nil || s.Count == 0 {
			it.replace(s.Factor)
		}
	})
}

// runInHalves runs two halves of some searches side by side, if each has at least so many.
// The host then looks at the curves of one while a GPU runs those of the other.
func (r searcher) runInHalves(ctx context.Context, searches []*ecm.Search, least int) error {
	parts := [][]*ecm.Search{searches}
	if half := len(searches) / 2; half >= least {
		parts = [][]*ecm.Search{searches[:half], searches[half:]}
	}
	return parallel.Limited(ctx, len(parts), len(parts), func(ctx context.Context, i int) error {
		return r.run(ctx, parts[i], func(float64) error { return nil })
	})
}
