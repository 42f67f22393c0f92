package paillier_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func each(n int, f func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// The values are sixteenths below 128, so that float64 computes all that follows exactly.
// They are encoded as integers, or as floats of various exponents.
func TestHomomorphicLaws(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		const n = 6
		ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
		draw := func(n int) ([]float64, paillier.Plain) {
			whole := make([]int8, n)
			for i := range whole {
				whole[i] = int8(random.Uint32())
			}
			if random.IntN(3) == 0 {
				return each(n, func(i int) float64 { return float64(whole[i]) }), paillier.Ints(whole)
			}
			values := each(n, func(i int) float64 { return float64(whole[i]) / 16 })
			return values, paillier.Floats(values).WithExponent([]int{-1, -7, -32}[random.IntN(3)])
		}
		rounds := 8
		if k.isEmulated() {
			rounds = 1
		}
		for range rounds {
			x, plainX := draw(n)
			y, plainY := draw(n)
			scalar, plainScalar := draw(1)
			matrix, plainMatrix := draw(2 * n)
			a, b := k.encrypt(plainX), k.encrypt(plainY)

			sums, differences := each(n, func(i int) float64 { return x[i] + y[i] }), each(n, func(i int) float64 { return x[i] - y[i] })
			require.Equal(t, sums, k.floats(a.Add(ctx, b)))
			require.Equal(t, sums, k.floats(a.AddPlain(ctx, plainY)))
			require.Equal(t, differences, k.floats(a.Sub(ctx, b)))
			require.Equal(t, differences, k.floats(a.SubPlain(ctx, plainY)))
			require.Equal(t, each(n, func(i int) float64 { return -x[i] }), k.floats(a.Neg(ctx)))
			require.Equal(t, each(n, func(i int) float64 { return x[i] * y[i] }), k.floats(a.MulPlain(ctx, plainY)))
			require.Equal(t, each(n, func(i int) float64 { return x[i] * scalar[0] }), k.floats(a.MulPlain(ctx, plainScalar)))
			require.Equal(t, each(n, func(i int) float64 { return x[i] + scalar[0] }), k.floats(a.AddPlain(ctx, plainScalar)))
			require.Equal(t, each(n, func(i int) float64 { return scalar[0] - x[i] }), k.floats(k.encrypt(plainScalar).Sub(ctx, a)))

			products := each(2, func(row int) float64 { return sum(each(n, func(i int) float64 { return matrix[row*n+i] * x[i] })) })
			require.Equal(t, products, k.floats(a.MulMatrix(ctx, plainMatrix, 2)))
			require.Equal(t, []float64{sum(x)}, k.floats(a.Sum(ctx)))
			require.Equal(t, each(n, func(i int) float64 { return sum(x[i-i%3 : i+1]) }), k.floats(a.RunningSum(ctx, 3)))
			groups := montgomery.Groups{Labels: []int{2, 0, -1, 2, 2, 0}, Count: 3}
			require.Equal(t, []float64{x[1] + x[5], 0, x[0] + x[3] + x[4]}, k.floats(a.SumByGroup(ctx, groups)))
			require.Equal(t, []float64{x[5], x[0], x[5]}, k.floats(a.Gather(ctx, []int{5, 0, 5})))
			require.Equal(t, slices.Concat(x, y, x), k.floats(paillier.Join(ctx, a, b, a)))
		}
	})
}

func TestResultsAtTheirBoundsComeBack(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	lowest := paillier.Ints([]int8{-128, -128, -128})
	a := k.encrypt(lowest)
	require.Equal(t, []int64{3 << 14}, k.ints(a.MulMatrix(ctx, lowest, 1)))
	require.Equal(t, []int64{-128, -256, -384}, k.ints(a.RunningSum(ctx, 0)))
	require.Equal(t, []int64{-256, -256, -256}, k.ints(a.AddPlain(ctx, lowest)))
	require.Equal(t, []int64{0}, k.ints(k.must(a.Gather(ctx, nil)).Sum(ctx)))
}

func TestAPlainTermIsAsFineAsItsArray(t *testing.T) {
	k := sampleParty(t, montgomery.CPU)
	tiny := paillier.Floats([]float64{1e-45})
	a := k.encrypt(tiny.WithExponent(-64))
	require.Equal(t, []float64{2e-45}, k.floats(a.AddPlain(t.Context(), tiny)))
	require.Equal(t, []float64{1e-45}, k.floats(a.AddPlain(t.Context(), tiny.WithExponent(-32))))
}

func TestOverflowIsNeverAWrongNumber(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()

	// The bound soon passes the key. Only the item that really grows fails, also once it has wrapped round n.
	a := k.encrypt(paillier.Ints([]int64{3, 3}))
	for step := 1; step <= 24; step++ {
		a = k.must(a.MulPlain(ctx, paillier.Ints([]int64{-1, 1 << 60})))
		got, err := k.DecryptBigInts(ctx, a)
		require.EqualValues(t, 3-step%2*6, got[0].Int64())
		if 60*step+2 < 1024-128 {
			require.NoError(t, err)
			require.Equal(t, new(big.Int).Lsh(big.NewInt(3), uint(60*step)), got[1])
		} else {
			requireFailed(t, err, paillier.ErrOverflow, 1)
		}
	}

	// This product is n less a small number, and so would pass for one.
	factor := paillier.BigInts([]*big.Int{powerOfTwo(200)})
	wide := k.encrypt(paillier.BigInts([]*big.Int{new(big.Int).Rsh(k.book.N, 200)}))
	require.ErrorIs(t, errorOf(wide.MulPlain(ctx, factor.WithBits(200))), paillier.ErrOverflow)
	square, err := k.DecryptBigInts(ctx, k.must(k.encrypt(factor.WithBits(200)).MulPlain(ctx, factor.WithBits(200))))
	require.NoError(t, err)
	require.Equal(t, powerOfTwo(400), square[0])

	full := k.encrypt(paillier.FullWidthInts([]*big.Int{new(big.Int).Rsh(k.book.N, 2), one}))
	_, err = k.DecryptBigInts(ctx, k.must(full.Add(ctx, full)))
	requireFailed(t, err, paillier.ErrOverflow, 0)

	huge := paillier.Floats([]float64{1e300}).WithExponent(200)
	_, err = k.DecryptFloats(ctx, k.must(k.encrypt(huge).MulPlain(ctx, huge)))
	requireFailed(t, err, paillier.ErrOverflow, 0)
	require.ErrorContains(t, err, "float64")
	require.ErrorIs(t, errorOf(k.encrypt(huge).AddPlain(ctx, paillier.Floats([]float64{1}))), paillier.ErrOverflow)
}

func TestPackedValuesShareACiphertext(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		ctx, pairs := t.Context(), []float64{-1, 1, -1, 0.25, 0.5, 0, -1, 1}
		plain := paillier.Floats(pairs).WithBits(0).WithExponent(-8)
		a := k.encrypt(plain.Packed(2, 2))
		require.Equal(t, 4, a.Len())
		require.Equal(t, pairs, k.floats(a, nil))
		require.Equal(t, []float64{-2.5, 2.25}, k.floats(a.Sum(ctx)))
		require.Equal(t, []float64{-2, 1.25, 0, 0, -0.5, 1}, k.floats(a.SumByGroup(ctx, montgomery.Groups{Labels: []int{0, 0, 2, 2}, Count: 3})))
		require.Equal(t, each(8, func(i int) float64 { return -4 * pairs[i] }), k.floats(a.MulPlain(ctx, paillier.Ints([]int{-4}).WithBits(2))))
		require.Equal(t, make([]float64, 8), k.floats(a.SubPlain(ctx, plain)))
		require.Equal(t, each(8, func(i int) float64 { return pairs[i] + float64(i%2) }), k.floats(a.AddPlain(ctx, paillier.Ints([]int{0, 1}).WithBits(0))))

		five := k.must(a.Gather(ctx, []int{0, 1, 2, 3, 0}))
		for i, err := range []error{
			errorOf(five.Sum(ctx)), errorOf(five.RunningSum(ctx, 0)), errorOf(k.must(a.Sum(ctx)).Add(ctx, a)),
			errorOf(a.MulPlain(ctx, paillier.Ints([]int8{5}))), errorOf(a.MulPlain(ctx, paillier.Ints([]int8{1}).WithBits(3))),
			errorOf(a.AddPlain(ctx, paillier.Floats(pairs))),
			errorOf(k.Public().Encrypt(ctx, nil, paillier.Floats(pairs).Packed(2, 0))),
		} {
			require.ErrorIs(t, err, paillier.ErrOverflow, "case %d", i)
		}
		require.ErrorIs(t, errorOf(a.Add(ctx, k.encrypt(plain.Packed(2, 3)))), montgomery.ErrInvalid)
		require.ErrorIs(t, errorOf(paillier.Join(ctx, a, k.encrypt(plain))), montgomery.ErrInvalid)
	})
}

func TestArraysOfEqualKeysMixAndOthersDoNot(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	values := paillier.Ints([]int{1, 2})
	a := k.encrypt(values)

	twin, err := paillier.NewPublicKey(ctx, open(t, montgomery.CPU), k.Public().N())
	require.NoError(t, err)
	b := k.must(twin.Encrypt(ctx, nil, values))
	require.Equal(t, []int64{2, 4}, k.ints(a.Add(ctx, b)))
	require.Equal(t, []int64{1, 2, 1, 2}, k.ints(paillier.Join(ctx, b, a)))

	other, err := paillier.GenerateKey(ctx, k.engine, seeded(1), 1024)
	require.NoError(t, err)
	c := k.must(other.Public().Encrypt(ctx, nil, values))
	_, err = k.DecryptInts(ctx, c)
	for _, err := range []error{err, errorOf(a.Sub(ctx, c)), errorOf(paillier.Join(ctx, a, c))} {
		require.ErrorIs(t, err, paillier.ErrMixedKeys)
	}
}

func TestBadCallsOnArraysAreRefused(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	three := paillier.Ints([]int{1, 2, 3})
	a, closed := k.encrypt(paillier.Ints([]int{1, 2})), k.encrypt(three)
	require.NoError(t, closed.Close())
	_, ofClosed := k.DecryptInts(ctx, closed)
	_, ofNil := k.DecryptFloats(ctx, nil)
	for want, errs := range map[error][]error{
		montgomery.ErrClosed: {ofClosed, errorOf(closed.Sum(ctx)), errorOf(a.Add(ctx, closed))},
		montgomery.ErrInvalid: {
			ofNil, errorOf(a.Add(ctx, nil)), errorOf(new(paillier.Array).Neg(ctx)), errorOf(new(paillier.PublicKey).Encrypt(ctx, nil, three)),
			errorOf(a.Add(ctx, k.encrypt(three))), errorOf(a.AddPlain(ctx, three)), errorOf(a.MulPlain(ctx, three)),
			errorOf(a.MulPlain(ctx, three.Packed(3, 0))), errorOf(a.MulMatrix(ctx, three, 2)), errorOf(a.Gather(ctx, []int{2})),
			errorOf(a.RunningSum(ctx, 3)), errorOf(a.SumByGroup(ctx, montgomery.Groups{Labels: []int{0, 1}, Count: 1})), errorOf(paillier.Join(ctx)),
		},
		paillier.ErrNotFinite: {errorOf(a.MulPlain(ctx, paillier.Floats([]float64{math.NaN()})))},
		paillier.ErrOverflow:  {errorOf(a.MulPlain(ctx, paillier.Ints([]int{3}).WithBits(1)))},
	} {
		for i, err := range errs {
			require.ErrorIs(t, err, want, "call %d", i)
		}
	}
}
