package paillier_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

// smallInts returns some with magnitudes up to 2^7, of which the first is the lowest.
func smallInts(n int) []int8 {
	random, values := rand.New(rand.NewPCG(1, uint64(n))), make([]int8, n)
	for i := range values {
		values[i] = int8(random.Uint32())
	}
	copy(values, []int8{-128, 127})
	return values
}

func widened(values []int8) []int64 {
	wide := make([]int64, len(values))
	for i, v := range values {
		wide[i] = int64(v)
	}
	return wide
}

// longSlots of 8-bit values with their headroom take two ciphertexts, of which the second is not full.
const longSlots, longHeadroom = 7, 200

// encryptItems returns so many items of small integers, with so many slots, or not packed for 0.
func (k party) encryptItems(items, slots int) (*paillier.Array, []int8) {
	values := smallInts(items * max(slots, 1))
	plain := paillier.Ints(values)
	if slots > 0 {
		plain = plain.Packed(slots, longHeadroom)
	}
	return k.encrypt(plain), values
}

func TestProductsOfMatrices(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		for _, p := range []paillier.Product{
			{Rows: 3, Inner: 2, Columns: 4},
			{Rows: 3, Inner: 2, Columns: 4, PlainFirst: true},
			{Rows: 5, Inner: 3, Columns: 1},
			{Rows: 1, Inner: 4, Columns: 2},
			{Rows: 2, Inner: 0, Columns: 3, PlainFirst: true},
			{Rows: 0, Inner: 2, Columns: 3},
			{Rows: 2, Inner: 2, Columns: 0, PlainFirst: true},
		} {
			for _, slots := range []int{0, longSlots} {
				own, others, width := p.Rows*p.Inner, p.Inner*p.Columns, max(slots, 1)
				if p.PlainFirst {
					own, others = others, own
				}
				a, values := k.encryptItems(own, slots)
				matrix := smallInts(others)
				want := make([]int64, p.Rows*p.Columns*width)
				for i := range want {
					for inner := range p.Inner {
						item, entry := i/width/p.Columns*p.Inner+inner, inner*p.Columns+i/width%p.Columns
						if p.PlainFirst {
							item, entry = entry, item
						}
						want[i] += int64(values[item*width+i%width]) * int64(matrix[entry])
					}
				}
				require.Equal(t, want, k.ints(a.MatMul(t.Context(), paillier.Ints(matrix), p)), "%v with %d slots", p, slots)
			}
		}
	})
}

// Rows this long go into buckets, where a float takes only as many digits as its precision.
func TestLongRowsOfFloatsAreExact(t *testing.T) {
	const n = 600
	k, ctx, random := sampleParty(t, montgomery.CPU), t.Context(), rand.New(rand.NewPCG(1, 2))
	a := k.must(k.encrypt(paillier.Ints([]int8{1})).Gather(ctx, make([]int, n)))
	doubles, singles := make([]float64, n), make([]float32, n)
	wants := []*big.Float{new(big.Float).SetPrec(300), new(big.Float).SetPrec(300)}
	for i := range n {
		doubles[i] = math.Ldexp(float64(random.Int64N(1<<54)-1<<53), random.IntN(138)-128)
		singles[i] = float32(doubles[i])
		wants[0].Add(wants[0], big.NewFloat(doubles[i]))
		wants[1].Add(wants[1], big.NewFloat(float64(singles[i])))
	}
	for i, matrix := range []paillier.Plain{paillier.Floats(doubles), paillier.Floats(singles)} {
		want, _ := wants[i].SetMantExp(wants[i], 128).Int(nil)
		require.Equal(t, want, k.book.Decrypt(k.ciphertexts(k.must(a.MulMatrix(ctx, matrix, 1)), paillier.Export{})[0]))
	}
}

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

func TestLongItemsBehaveAsShortOnes(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		ctx := t.Context()
		a, values := k.encryptItems(2, longSlots)
		require.Equal(t, []int{2, 2}, []int{a.Len(), a.CiphertextsPerItem()})
		x, y := widened(values[:longSlots]), widened(values[longSlots:])
		mix := func(ofX, ofY int64) []int64 {
			z := make([]int64, longSlots)
			for i := range z {
				z[i] = ofX*x[i] + ofY*y[i]
			}
			return z
		}
		last := k.must(a.Gather(ctx, []int{1}))
		require.Equal(t, slices.Concat(x, y), k.ints(k.sent(a), nil))
		require.Equal(t, slices.Concat(y, x, y), k.ints(paillier.Join(ctx, last, a)))
		require.Equal(t, mix(1, 1), k.ints(a.Sum(ctx)))
		require.Equal(t, slices.Concat(x, mix(1, 1)), k.ints(a.RunningSum(ctx, 0)))
		require.Equal(t, slices.Concat(mix(-1, 1), mix(0, 0)), k.ints(last.Sub(ctx, a)))
		require.Equal(t, slices.Concat(mix(2, 0), mix(1, 1)), k.ints(a.AddPlain(ctx, paillier.Ints(x))))
		require.Equal(t, slices.Concat(mix(3, 0), mix(0, -2)), k.ints(a.MulPlain(ctx, paillier.Ints([]int8{3, -2}))))
		require.Equal(t, slices.Concat(mix(0, 3), mix(0, -2)), k.ints(last.MulPlain(ctx, paillier.Ints([]int8{3, -2}))))

		ciphertexts, err := a.Ciphertexts(ctx, paillier.Export{})
		require.NoError(t, err)
		require.Equal(t, slices.Concat(x, y), k.ints(k.Public().Import(ctx, ciphertexts, a.Encoding())))
		ciphertexts.Data = ciphertexts.Data[ciphertexts.Width:]
		require.ErrorIs(t, errorOf(k.Public().Import(ctx, ciphertexts, a.Encoding())), montgomery.ErrInvalid)
		require.ErrorIs(t, errorOf(a.MulPlain(ctx, paillier.Ints([]int8{1, 2, 3, 4}))), montgomery.ErrInvalid)
	})
}

func TestAnItemMayHaveMoreSlotsThanVersion1Counts(t *testing.T) {
	k := sampleParty(t, montgomery.CPU)
	values := make([]int8, 1<<16+1)
	values[1<<16] = -1
	a := k.encrypt(paillier.Ints(values).WithBits(0).Packed(len(values), 0))
	require.Equal(t, widened(values), k.ints(k.sent(a), nil))
}

func TestPackedArraysTakeOrdinaryNumbers(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	a := k.encrypt(paillier.Floats([]float64{0.5, -2, 1}).WithBits(1).Packed(3, 150))
	var encodings []paillier.Encoding
	for _, weight := range []int64{1, 1000} {
		weighted := k.must(k.must(a.MulPlain(ctx, paillier.Ints([]int64{weight}))).AddPlain(ctx, paillier.Floats([]float64{1, 0, 0})))
		mean := k.sent(k.must(weighted.MulPlain(ctx, paillier.Floats([]float64{0.25}))))
		w := float64(weight)
		require.Equal(t, []float64{w/8 + 0.25, -w / 2, w / 4}, k.floats(mean, nil))
		encodings = append(encodings, mean.Encoding())
	}
	require.Equal(t, encodings[0], encodings[1])
	require.ErrorIs(t, errorOf(a.MulPlain(ctx, paillier.Floats([]float64{0x1p23}))), paillier.ErrOverflow)
	require.ErrorIs(t, errorOf(a.AddPlain(ctx, paillier.Floats([]float64{0, 0x1p151, 0}))), paillier.ErrOverflow)
}

func TestCompression(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		ctx, values := t.Context(), smallInts(14)
		room := k.Public().Bits() - 129
		for i, c := range []struct {
			plain         paillier.Plain
			perCiphertext int
		}{
			{paillier.Ints(values).WithBits(200), room / 202},
			{paillier.Ints(values).WithBits(7).Packed(2, 1), room / 20},
			{paillier.Ints(values).WithBits(100).Packed(2, 110), 2 * (room / 424)},
			{paillier.BigInts([]*big.Int{one, powerOfTwo(60)}), 1},
			{paillier.Ints(values[:0]), 2},
		} {
			a := k.encrypt(c.plain)
			compressed := k.must(a.Compress(ctx))
			data, err := compressed.Marshal(ctx, paillier.Export{})
			require.NoError(t, err)
			require.Equal(t, (a.Len()+c.perCiphertext-1)/c.perCiphertext, len(data)/len(k.book.Square.Bytes()), "case %d", i)
			received := k.must(k.Public().Unmarshal(ctx, data))
			require.Equal(t, a.Encoding(), received.Encoding())
			require.Equal(t, a.Shape(), received.Shape())
			require.Equal(t, k.ints(a, nil), k.ints(received, nil), "case %d", i)
		}
	})
}

func TestACompressedArrayTakesNoArithmetic(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	values := paillier.Ints([]int8{1, 2})
	a := k.encrypt(values)
	c := k.sent(k.must(a.Compress(ctx)))
	_, exported := c.Ciphertexts(ctx, paillier.Export{})
	for i, err := range []error{
		exported, errorOf(a.Add(ctx, c)), errorOf(c.Neg(ctx)), errorOf(c.AddPlain(ctx, values)), errorOf(c.MulPlain(ctx, values)),
		errorOf(c.MulMatrix(ctx, values, 1)), errorOf(c.Sum(ctx)), errorOf(c.RunningSum(ctx, 0)), errorOf(c.Gather(ctx, nil)),
		errorOf(c.SumByGroup(ctx, montgomery.Groups{Labels: []int{0, 0}, Count: 1})), errorOf(paillier.Join(ctx, c)), errorOf(c.Compress(ctx)),
	} {
		require.ErrorContains(t, err, "compressed", "call %d", i)
	}
}

// masked returns a mask, and what the key holder sends back.
func (k party) masked(a *paillier.Array) (*paillier.Mask, []*big.Int) {
	k.t.Helper()
	masked, mask, err := a.Mask(k.t.Context(), seeded(byte(a.Len())))
	require.NoError(k.t, err)
	opened, err := k.holder.DecryptBigInts(k.t.Context(), masked)
	require.NoError(k.t, err)
	return mask, opened
}

func TestAMaskComesOffExactly(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		floats := []float64{1e-20, -math.Pi, 0}
		long, _ := k.encryptItems(1, longSlots)
		for i, a := range []*paillier.Array{
			k.encrypt(paillier.Floats(floats)), long, k.must(k.encrypt(paillier.Floats(floats).WithBits(2)).Compress(t.Context())),
		} {
			mask, opened := k.masked(a)
			got, err := mask.RemoveFloats(t.Context(), opened)
			require.NoError(t, err)
			require.Equal(t, k.floats(a, nil), got, "case %d", i)
		}
	})
}

func TestAMaskIsWideAndChecksWhatComesBack(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	values := smallInts(8)
	mask, opened := k.masked(k.encrypt(paillier.Ints(values)))
	require.Greater(t, slices.MaxFunc(opened, (*big.Int).Cmp).BitLen(), 8+64)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(decimals(opened)))), len(opened))
	got, err := mask.RemoveInts(ctx, opened)
	require.NoError(t, err)
	require.Equal(t, widened(values), got)
	require.NotContains(t, fmt.Sprintf("%v %+v", mask, mask), "Data")

	opened[1], opened[2] = opened[2], opened[1]
	opened[3], opened[4] = new(big.Int).Neg(opened[3]), powerOfTwo(500)
	_, err = mask.RemoveBigInts(ctx, opened)
	requireFailed(t, err, paillier.ErrOverflow, 1, 2, 3, 4)
	opened[5] = nil
	_, err = mask.RemoveUints(ctx, opened)
	requireFailed(t, err, montgomery.ErrNil, 5)
	_, err = mask.RemoveInts(ctx, opened[1:])
	require.ErrorIs(t, err, montgomery.ErrInvalid)
	require.NoError(t, mask.Close())
	_, err = mask.RemoveInts(ctx, opened)
	require.ErrorIs(t, err, montgomery.ErrClosed)

	_, _, err = k.encrypt(paillier.FullWidthInts([]*big.Int{one})).Mask(ctx, nil)
	require.ErrorIs(t, err, paillier.ErrOverflow)
}
