package batch

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// itemSet has a bit for each item of a job. A fifth of a large batch may fail, and lists of those would take as long as the arithmetic.
type itemSet []atomic.Uint64

// NoInverse records that an item has none, which shows only as it runs.
func (j *Job) NoInverse(item int) {
	if j.noInverse.Load() == nil {
		j.noInverse.CompareAndSwap(nil, new(make(itemSet, round.DivUp(j.Len(), 64))))
	}
	(*j.noInverse.Load())[item/64].Or(1 << (item % 64))
}

// Failures returns a split's failures together with those of NoInverse, in order of index. The job must have ended.
func (j *Job) Failures(split Split) []Failure {
	set := j.noInverse.Load()
	if set == nil {
		return split.Failures
	}
	all := set.failures(ErrNoInverse)
	if len(split.Failures) > 0 {
		all = append(all, split.Failures...)
		slices.SortFunc(all, func(a, b Failure) int { return cmp.Compare(a.Index, b.Index) })
	}
	return all
}

// failures lists the items, on all cores.
func (s itemSet) failures(cause error) []Failure {
	const grain = 1024
	// The items of part i begin at starts[i].
	starts := make([]int, round.DivUp(len(s), grain))
	count := 0
	for at := range s {
		if at%grain == 0 {
			starts[at/grain] = count
		}
		count += bits.OnesCount64(s[at].Load())
	}
	all := make([]Failure, count)
	_ = parallel.For(context.Background(), len(s), grain, func(lo, hi int) {
		next := starts[lo/grain]
		for at := lo; at < hi; at++ {
			for word := s[at].Load(); word != 0; word &= word - 1 {
				all[next] = Failure{64*at + bits.TrailingZeros64(word), cause}
				next++
			}
		}
	})
	return all
}
