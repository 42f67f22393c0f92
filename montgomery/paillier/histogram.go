package paillier

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// Bins gives each row of a table a bin in each of its features. It refers to the
// caller's slices, which a call neither changes nor keeps.
type Bins struct {
	rows, features int
	bins           labels
	byFeature      bool
	// groups has a label for each row, unless all rows are in one group.
	groups *labels
}

// NewBins returns `count` bins for each feature. There is a label for each feature of the first row, then for each of
// the second, and so on. A label is the number of a bin, or -1 to leave the row out of that feature's histogram.
func NewBins[T montgomery.Integer](labels []T, rows, features, count int) Bins {
	return Bins{rows: rows, features: features, bins: newLabels("bin", labels, count)}
}

// ByFeature says that the labels lie the other way: all those of the first feature, then those of the second, and so on.
func (b Bins) ByFeature() Bins {
	b.byFeature = true
	return b
}

// Grouped sorts the rows into so many groups with histograms of their own, such as the nodes
// at one level of a tree. The group -1 leaves a row out.
func (b Bins) Grouped(groupOfRow []int, count int) Bins {
	groups := newLabels("group", groupOfRow, count)
	b.groups = &groups
	return b
}

// Histogram returns the sum of the rows in each bin. A row is one item of a, or several in a row, which are summed
// apart. The result has the axes (groups, features, bins, items of a row), of which the last varies fastest.
//
// Neither the amount of work nor the result's bound depends on the labels. The addresses in memory do.
func (a *Array) Histogram(ctx context.Context, bins Bins) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	if err := bins.check(ctx, a.Len()); err != nil {
		return nil, err
	}
	perRow := a.CiphertextsPerItem()
	if bins.rows > 0 {
		perRow = a.vector.Len() / bins.rows
	}
	if err := checkCount(bins.groupCount(), bins.features, bins.bins.count, perRow); err != nil {
		return nil, fmt.Errorf("%d groups of %d features with %d bins: %w", bins.groupCount(), bins.features, bins.bins.count, err)
	}
	perHistogram := bins.bins.count * perRow
	return a.key.compute(ctx, a.contents.summed(bins.rows), func(do *montgomery.Steps, z *montgomery.Vector) {
		if bins.features == 0 || bins.groupCount() == 0 || perHistogram == 0 {
			do.Join(z)
			return
		}
		scheme.Run(do, z, a.vector, func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
			return ring.PaddedProductByGroup(ctx, x, bins.ofCiphertexts(perRow))
		})
		transposition{bins.features, bins.groupCount(), perHistogram}.set(do, z, z)
	})
}

func (b Bins) groupCount() int {
	if b.groups == nil {
		return 1
	}
	return b.groups.count
}

func (b Bins) check(ctx context.Context, items int) error {
	switch {
	case b.bins.read == nil:
		return fmt.Errorf("%w: Bins come from NewBins", montgomery.ErrInvalid)
	case min(b.rows, b.features, b.bins.count, b.groupCount()) < 0:
		return fmt.Errorf("%w: there are %d rows in %d groups, and %d features of %d bins", montgomery.ErrInvalid, b.rows, b.groupCount(), b.features, b.bins.count)
	case !isProduct(items, items/max(b.rows, 1), b.rows):
		return fmt.Errorf("%w: %d items are no whole number for each of %d rows", montgomery.ErrInvalid, items, b.rows)
	case !isProduct(b.bins.length, b.features, b.rows):
		return fmt.Errorf("%w: there are %d labels for %d rows of %d features", montgomery.ErrInvalid, b.bins.length, b.rows, b.features)
	case b.groups == nil:
		return b.bins.check(ctx)
	case b.groups.length != b.rows:
		return fmt.Errorf("%w: there are %d labels of groups for %d rows", montgomery.ErrInvalid, b.groups.length, b.rows)
	}
	return cmp.Or(b.bins.check(ctx), b.groups.check(ctx))
}

// ofCiphertexts labels each ciphertext with its place among the sums of a feature, for so many ciphertexts in a row.
func (b Bins) ofCiphertexts(perRow int) resident.Labels {
	sums := b.groupCount() * b.bins.count
	read := func(dst []uint32, feature, first int) {
		firstRow := first / perRow
		rows := dst[:(first+len(dst)-1)/perRow+1-firstRow]
		b.readRows(rows, feature, firstRow)
		if perRow == 1 {
			return
		}
		// Going backwards, a row's label is overwritten only when it has been used.
		for i := range slices.Backward(dst) {
			row, place := (first+i)/perRow-firstRow, (first+i)%perRow
			dst[i] = min(rows[row]*uint32(perRow)+uint32(place), uint32(sums*perRow))
		}
	}
	return resident.Labels{Columns: b.features, Count: sums * perRow, Read: read}
}

// readRows sets dst to group·bins + bin for the rows from `first` on, or to the number of such sums for a row that is left out.
func (b Bins) readRows(dst []uint32, feature, first int) {
	if b.byFeature {
		b.bins.read(dst, feature*b.rows+first, 1)
	} else {
		b.bins.read(dst, first*b.features+feature, b.features)
	}
	bins := uint32(b.bins.count)
	sums := uint32(b.groupCount()) * bins
	var groups [1024]uint32
	for part := range slices.Chunk(dst, len(groups)) {
		if b.groups != nil {
			b.groups.read(groups[:len(part)], first, 1)
		}
		for i, bin := range part {
			leftOut := uint32(int32(bin|groups[i]) >> 31)
			part[i] = min(groups[i]*bins+bin|leftOut, sums)
		}
		first += len(part)
	}
}

// labels is `length` integers of any type, which should each be -1 or else name one of `count` things.
type labels struct {
	length, count int
	// read sets dst to those at first, first + stride, and so on. -1 becomes all ones.
	read  func(dst []uint32, first, stride int)
	check func(context.Context) error
}

func newLabels[T montgomery.Integer](thing string, values []T, count int) labels {
	const grain = 1 << 16
	isBad := func(label T) bool { return label < 0 && label+1 != 0 || label >= 0 && uint64(label) >= uint64(count) }
	l := labels{length: len(values), count: count}
	l.read = func(dst []uint32, first, stride int) {
		for i := range dst {
			dst[i] = uint32(values[first+i*stride])
		}
	}
	l.check = func(ctx context.Context) error {
		errs := make([]error, 1+len(values)/grain)
		err := parallel.For(ctx, len(values), grain, func(lo, hi int) {
			part := values[lo:hi]
			if isBad(slices.Min(part)) || isBad(slices.Max(part)) {
				at := lo + slices.IndexFunc(part, isBad)
				errs[lo/grain] = fmt.Errorf("%w: label %d is %d, and there are %d %ss", montgomery.ErrInvalid, at, values[at], count, thing)
			}
		})
		return cmp.Or(err, cmp.Or(errs...))
	}
	return l
}
