package paillier_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func TestHistogramsOfALevel(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		const rows, features, bins, nodes = 5, 2, 3, 2
		byRow, byFeature := []int8{0, 2, 1, -1, 0, 2, 2, 0, 1, 1}, []int16{0, 1, 0, 2, 1, 2, -1, 2, 0, 1}
		nodeOfRow := []int{1, 0, 1, -1, 0}
		for _, c := range []struct{ perRow, slots int }{{1, 0}, {2, 0}, {1, longSlots}} {
			a, values := k.encryptItems(rows*c.perRow, c.slots)
			width := len(values) / rows
			want := make([]int64, nodes*features*bins*width)
			for i, bin := range byRow {
				row, feature := i/features, i%features
				for j := 0; j < width && bin >= 0 && nodeOfRow[row] >= 0; j++ {
					want[((nodeOfRow[row]*features+feature)*bins+int(bin))*width+j] += int64(values[row*width+j])
				}
			}
			for _, labels := range []paillier.Bins{paillier.NewBins(byRow, rows, features, bins), paillier.NewBins(byFeature, rows, features, bins).ByFeature()} {
				require.Equal(t, want, k.ints(a.Histogram(t.Context(), labels.Grouped(nodeOfRow, nodes))), "%v", c)
			}
		}
	})
}

func TestAHistogramOfManyRows(t *testing.T) {
	const rows, bins = 3000, 256
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	a := k.must(k.encrypt(paillier.Ints([]int8{1})).Gather(ctx, make([]int, rows)))
	labels, nodeOfRow, want := make([]uint8, rows), make([]int, rows), make([]int64, 2*bins)
	for row := range rows {
		labels[row] = 255 - uint8(row%7)
		nodeOfRow[row] = row / 2000
		want[nodeOfRow[row]*bins+int(labels[row])]++
	}
	sums := k.must(a.Histogram(ctx, paillier.NewBins(labels, rows, 1, bins).Grouped(nodeOfRow, 2)))
	require.Equal(t, want, k.ints(sums.Compress(ctx)))
}

func TestBadShapesAreRefused(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	a, none := k.encrypt(paillier.Ints([]int{1, 2})), k.encrypt(paillier.Ints([]int{}))
	two := paillier.NewBins([]int8{0, 1}, 2, 1, 2)
	for cause, bins := range map[string]paillier.Bins{
		"NewBins":                     {},
		"label 1 is 1":                paillier.NewBins([]int8{0, 1}, 2, 1, 1),
		"label 0 is -2":               paillier.NewBins([]int8{-2, 1}, 2, 1, 2),
		"is 18446744073709551615":     paillier.NewBins([]uint64{0, math.MaxUint64}, 2, 1, 2),
		"2 labels for 2 rows of 2":    paillier.NewBins([]int8{0, 1}, 2, 2, 2),
		"for each of 3 rows":          paillier.NewBins([]int8{0, 1, 1}, 3, 1, 2),
		"-1 bins":                     paillier.NewBins([]int8{-1, -1}, 2, 1, -1),
		"is 2, and there are 2 group": two.Grouped([]int{0, 2}, 2),
		"1 labels of groups":          two.Grouped([]int{0}, 2),
	} {
		err := errorOf(a.Histogram(ctx, bins))
		require.ErrorIs(t, err, montgomery.ErrInvalid, cause)
		require.ErrorContains(t, err, cause)
	}
	require.ErrorIs(t, errorOf(a.Histogram(ctx, two.Grouped([]int{0, 1}, math.MaxInt))), montgomery.ErrTooLarge)
	require.Empty(t, k.ints(a.Histogram(ctx, paillier.NewBins([]int8{-1, -1}, 2, 1, 0))))
	require.Equal(t, []int64{0, 0}, k.ints(none.Histogram(ctx, paillier.NewBins([]int8{}, 0, 1, 2))))

	matrix := paillier.Ints([]int{1, 2})
	for _, p := range []paillier.Product{
		{Rows: 2, Inner: 2, Columns: 1},
		{Rows: 1, Inner: 2, Columns: 2},
		{Rows: -1, Inner: -2, Columns: -1},
		{Rows: 2, Inner: 2, Columns: 1, PlainFirst: true},
	} {
		require.ErrorIs(t, errorOf(a.MatMul(ctx, matrix, p)), montgomery.ErrInvalid, "%v", p)
	}
	require.ErrorIs(t, errorOf(none.MulMatrix(ctx, paillier.Ints([]int{}), math.MaxInt)), montgomery.ErrTooLarge)
}
