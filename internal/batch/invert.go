package batch

import (
	"context"
	"math/big"
	"runtime"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
)

// At most this many numbers share one inversion, which is then a small part of their cost.
const maxInverseRun = 128

// InverseGrain returns how many of so many items an [Inverter] should take at a time. Longer runs share
// more inversions. Items with their own moduli may share none, so each core gets several runs, to even out the load.
func InverseGrain(items int, oneModulus bool) int {
	runs := runtime.GOMAXPROCS(0)
	if !oneModulus {
		runs *= 4
	}
	return min(1+items/runs, maxInverseRun)
}

// Invert returns 1/x[i] mod m[i] for every i, or nil where there is none. The moduli
// are positive, and one may serve every item. It takes variable time.
func Invert(ctx context.Context, x, m []*big.Int) ([]*big.Int, error) {
	inverses, moduli := make([]*big.Int, len(x)), Column{Ints: m}
	pair := func(i int) (_, _ *big.Int) { return x[i], moduli.bigInt(i) }
	keep := func(i int, inverse *big.Int) {
		if inverse != nil {
			inverses[i] = new(big.Int).Set(inverse)
		}
	}
	err := parallel.ForWorkers(ctx, len(x), InverseGrain(len(x), len(m) == 1), func() func(lo, hi int) {
		v := new(Inverter)
		return func(lo, hi int) { v.Run(ctx, lo, hi, pair, keep) }
	})
	return inverses, err
}

// invertBases computes the inverses for the valid items that have a negative exponent.
func (j *Job) invertBases(ctx context.Context, limits Limits) error {
	if j.Op != ModExp || !slices.ContainsFunc(j.Y.Ints, func(y *big.Int) bool { return y != nil && y.Sign() < 0 }) {
		return nil
	}
	items, err := j.negativeItems(ctx, limits)
	if err != nil {
		return err
	}
	invert := j.Invert
	if invert == nil {
		invert = Invert
	}
	inverses, err := invert(ctx, j.X.ints(items), j.M.ints(items))
	if err != nil {
		return err
	}
	j.inverses = make([]*big.Int, j.Len())
	for k, i := range items {
		j.inverses[i] = inverses[k]
	}
	return nil
}

func (j *Job) negativeItems(ctx context.Context, limits Limits) ([]int, error) {
	parts := make([][]int, 1+j.Len()/splitGrain)
	err := parallel.For(ctx, j.Len(), splitGrain, func(lo, hi int) {
		items := make([]int, 0, hi-lo)
		for i := lo; i < hi; i++ {
			_, _, err := j.measure(i, limits)
			if err == nil && j.Y.negative(i) {
				items = append(items, i)
			}
		}
		parts[lo/splitGrain] = items
	})
	return slices.Concat(parts...), err
}

// Indices returns the numbers from 0 up to n.
func Indices(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}
