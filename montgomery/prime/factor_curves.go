package prime

import (
	"context"
	"sync"

	"github.com/montgpu/montgpu/internal/num/ecm"
)

// firstSigma is that of a number's first curve.
const firstSigma = 1 << 31

// levelPlans has each level's plan, which is made when a call first needs it.
type levelPlans [len(levels)]func() (*ecm.Plan, error)

func newLevelPlans(ctx context.Context) (plans levelPlans) {
	for i, l := range levels {
		plans[i] = sync.OnceValues(func() (*ecm.Plan, error) { return ecm.NewPlan(ctx, l.b1, UsualB2*l.b1) })
	}
	return plans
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
func (c *call) splitByCurves(ctx context.Context, items []*item, plans *levelPlans) error {
	lowest := len(levels)
	for _, it := range items {
		level, _ := it.level()
		lowest = min(lowest, level)
	}
	var plan *ecm.Plan
	var searching []*item
	var searches []*ecm.Search
	for _, it := range items {
		level, count := it.level()
		if level != lowest {
			continue
		}
		// A curve takes more steps than its B1, so a smaller budget needs no plan.
		if int64(it.affords()) < levels[level].b1 {
			it.replace(nil)
			continue
		}
		var err error
		if plan, err = plans[level](); err != nil {
			return err
		}
		count = min(count, it.affords()/plan.Rounds())
		searching = append(searching, it)
		searches = append(searches, &ecm.Search{N: it.lastComposite(), FirstSigma: firstSigma + uint32(it.curves), Count: count})
	}
	if plan == nil {
		return nil
	}

	// At the first level another curve costs less than to separate the factors of one that has found them all.
	searcher := searcher{call: c, plan: plan, separates: lowest > 0}
	if err := searcher.run(ctx, searches, func(float64) error { return nil }); err != nil {
		return err
	}
	return each(ctx, len(searching), 64, func(i int) {
		it, s := searching[i], searches[i]
		it.curves += s.Tried
		it.spend(s.Tried * plan.Rounds())
		if s.Factor != nil || s.Count == 0 {
			it.replace(s.Factor)
		}
	})
}
