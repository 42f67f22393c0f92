package montgomery

import (
	"cmp"
	"context"
	"fmt"

	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
)

// Groups sorts the items of a vector into groups, as a histogram sorts rows into bins.
// It may do so several times over: once for each column of labels.
type Groups struct {
	// Labels has Columns labels for the first item, then those for the second, and so on.
	// A label is the number of a group, or -1 for none.
	Labels []int
	// Columns is how many labels an item has. Zero means one.
	Columns int
	// Count is how many groups each column has.
	Count int
}

// resolve checks the groups of n items.
func (g Groups) resolve(ctx context.Context, n int) (resident.Groups, error) {
	g.Columns = cmp.Or(g.Columns, 1)
	switch {
	case g.Columns < 0 || g.Count < 0:
		return resident.Groups{}, fmt.Errorf("%w: there are %d columns of %d groups", ErrInvalid, g.Columns, g.Count)
	case max(1, g.Count) > resident.MaxLen/g.Columns:
		return resident.Groups{}, fmt.Errorf("%d columns of %d groups are %w of %d items for a vector", g.Columns, g.Count, ErrTooLarge, resident.MaxLen)
	case len(g.Labels) != n*g.Columns:
		return resident.Groups{}, fmt.Errorf("%w: there are %d labels for %d items in %d columns", ErrInvalid, len(g.Labels), n, g.Columns)
	}
	return resident.Groups(g), cmp.Or(checkLen(len(g.Labels)), g.checkLabels(ctx))
}

func (g Groups) checkLabels(ctx context.Context) error {
	const grain = 1 << 16
	errs := make([]error, 1+len(g.Labels)/grain)
	err := parallel.For(ctx, len(g.Labels), grain, func(lo, hi int) {
		for i, label := range g.Labels[lo:hi] {
			if label < -1 || label >= g.Count {
				errs[lo/grain] = fmt.Errorf("%w: label %d is %d, and there are %d groups", ErrInvalid, lo+i, label, g.Count)
				return
			}
		}
	})
	return cmp.Or(err, cmp.Or(errs...))
}

// ProductByGroup sets z to the product of each group of x's items: the groups of the first column, then
// those of the second, and so on. An empty group gives 1, and one with a failed item fails. The labels are public.
func (z *Vector) ProductByGroup(ctx context.Context, x *Vector, g Groups) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		groups, err := g.resolve(ctx, v[0].Len())
		if err != nil {
			return nil, err
		}
		return ring.ProductByGroup(ctx, v[0], groups)
	}, x.core())
}

// RunningProduct sets z to x[0], x[0]·x[1], x[0]·x[1]·x[2], and so on. It starts afresh after
// every `length` items, which must divide their number. A length of zero means all of x.
func (z *Vector) RunningProduct(ctx context.Context, x *Vector, length int) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		length := cmp.Or(length, v[0].Len(), 1)
		if length < 0 || v[0].Len()%length != 0 {
			return nil, fmt.Errorf("%w: %d items are no whole number of runs of %d", ErrInvalid, v[0].Len(), length)
		}
		return ring.RunningProduct(ctx, v[0], length)
	}, x.core())
}

// MultiExp sets z to an item for each row of a matrix y: the product of x[t]^y[row][t] over all t.
// The rows lie one after another in y. Signs are as for [Vector.Exp]. A secret y is refused.
// A bad exponent fails its row, and a failed item of x fails every row.
func (z *Vector) MultiExp(ctx context.Context, x *Vector, y Numbers, rows int) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		exponents, err := y.resolve()
		err = cmp.Or(err, checkLen(rows))
		if err != nil {
			return nil, err
		}
		if rows < 0 || exponents.Len() != rows*v[0].Len() {
			return nil, fmt.Errorf("%w: y has %d numbers for %d rows of %d", ErrInvalid, exponents.Len(), rows, v[0].Len())
		}
		return ring.MultiExp(ctx, v[0], exponents, rows)
	}, x.core())
}

// Join sets z to the items of the parts, one part after another.
func (z *Vector) Join(ctx context.Context, parts ...*Vector) error {
	handles := make([]*ops.Vector, len(parts))
	for i, part := range parts {
		handles[i] = part.core()
	}
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, values []*resident.Value) (*resident.Value, error) {
		n := 0
		for _, value := range values {
			n += value.Len()
		}
		if err := checkLen(n); err != nil {
			return nil, err
		}
		return ring.Join(ctx, values)
	}, handles...)
}
