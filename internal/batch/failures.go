package batch

import (
	"math/bits"

	"github.com/montgpu/montgpu/internal/round"
)

// NoInverse records that some items have none, which shows only as they run. It keeps the slice.
func (j *Job) NoInverse(items []int) {
	if len(items) == 0 {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.noInverse = append(j.noInverse, items)
}

// Failures returns a split's failures together with those of NoInverse, in order of index. The job must have ended.
func (j *Job) Failures(split Split) []Failure {
	if len(j.noInverse) == 0 {
		return split.Failures
	}
	// A fifth of a large batch may fail, and a sort would then take as long as the arithmetic.
	failed := make([]uint64, round.DivUp(j.Len(), 64))
	count := len(split.Failures)
	for _, items := range j.noInverse {
		count += len(items)
		for _, i := range items {
			failed[i/64] |= 1 << (i % 64)
		}
	}
	all, invalid := make([]Failure, 0, count), split.Failures
	for at, set := range failed {
		for ; set != 0; set &= set - 1 {
			i := 64*at + bits.TrailingZeros64(set)
			for len(invalid) > 0 && invalid[0].Index < i {
				all = append(all, invalid[0])
				invalid = invalid[1:]
			}
			all = append(all, Failure{i, ErrNoInverse})
		}
	}
	return append(all, invalid...)
}
