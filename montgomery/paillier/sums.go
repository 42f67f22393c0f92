package paillier

import (
	"cmp"
	"context"
	"fmt"

	"github.com/montgpu/montgpu/montgomery"
)

// Sum returns one item: the sum of all those of a.
func (a *Array) Sum(ctx context.Context) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	if a.CiphertextsPerItem() > 1 {
		return a.Histogram(ctx, NewBins(make([]uint8, a.Len()), a.Len(), 1, 1))
	}
	return a.key.compute(ctx, a.contents.summed(a.Len()), func(do *montgomery.Steps, z *montgomery.Vector) { do.Product(z, a.vector) })
}

// SumByGroup is [Array.Histogram] with a row for each item, and a feature for each column of labels.
func (a *Array) SumByGroup(ctx context.Context, groups montgomery.Groups) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	return a.Histogram(ctx, NewBins(groups.Labels, a.Len(), cmp.Or(groups.Columns, 1), groups.Count))
}

// RunningSum returns a[0], a[0] + a[1], and so on. It starts afresh after every
// `length` items, which must divide their number. A length of zero means all of a.
func (a *Array) RunningSum(ctx context.Context, length int) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	n, parts := a.Len(), a.CiphertextsPerItem()
	length = cmp.Or(length, n, 1)
	if length < 0 || n%length != 0 {
		return nil, fmt.Errorf("%w: %d items are no whole number of runs of %d", montgomery.ErrInvalid, n, length)
	}
	return a.key.compute(ctx, a.contents.summed(length), func(do *montgomery.Steps, z *montgomery.Vector) {
		do.RunningProduct(z, transposition{n, parts, 1}.of(do, a.vector), length)
		transposition{parts, n, 1}.set(do, z, z)
	})
}
