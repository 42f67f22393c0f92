package paillier_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func TestAnImportGetsFreshRandomness(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	emptyBin := k.pack(one)
	for _, a := range []*paillier.Array{
		k.must(k.Public().Import(ctx, emptyBin, paillier.Encoding{Kind: paillier.Int})),
		k.must(k.Public().ImportPairs(ctx, emptyBin, []int{0})),
		k.must(k.Public().ImportPairs(ctx, emptyBin, []int{-1})),
	} {
		require.NotEqual(t, one, k.ciphertexts(a, paillier.Export{})[0])
		require.Equal(t, []float64{0}, k.floats(k.sent(a), nil))
	}
}

func TestNoEncodingShowsTheSizeOfASelection(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	const n = 8
	lowest := slices.Repeat([]int8{-128}, n)
	ones := func(count int) paillier.Plain { return paillier.Ints(slices.Repeat([]int8{1}, count)) }
	total := func(a *paillier.Array, err error) (*paillier.Array, error) { return k.must(a, err).Sum(ctx) }
	sums := map[string]func(a *paillier.Array) (*paillier.Array, error){
		"sum":      func(a *paillier.Array) (*paillier.Array, error) { return a.Sum(ctx) },
		"products": func(a *paillier.Array) (*paillier.Array, error) { return total(a.MulPlain(ctx, ones(a.Len()))) },
		"matrix":   func(a *paillier.Array) (*paillier.Array, error) { return a.MulMatrix(ctx, ones(a.Len()), 1) },
		"joined": func(a *paillier.Array) (*paillier.Array, error) {
			return total(paillier.Join(ctx, a, k.must(a.Gather(ctx, nil))))
		},
		"difference": func(a *paillier.Array) (*paillier.Array, error) {
			sum := k.must(a.Sum(ctx))
			return k.must(sum.Add(ctx, sum)).Sub(ctx, sum)
		},
		"histogram": func(a *paillier.Array) (*paillier.Array, error) {
			return a.SumByGroup(ctx, montgomery.Groups{Labels: make([]int, a.Len()), Count: 1})
		},
		"running": func(a *paillier.Array) (*paillier.Array, error) {
			return k.must(a.RunningSum(ctx, a.Len())).Gather(ctx, []int{a.Len() - 1})
		},
	}
	for _, c := range []struct {
		plain paillier.Plain
		sizes []int
	}{
		{paillier.Ints(lowest), []int{1, 3, n, 5 * n}},
		{paillier.Ints(lowest).Packed(1, 20), []int{1, 3, n}},
		{paillier.Ints(lowest).Packed(1, 20), []int{3 * n, 5 * n}},
	} {
		a := k.encrypt(c.plain)
		for name, sum := range sums {
			var encodings []paillier.Encoding
			for _, size := range c.sizes {
				result := k.sent(k.must(sum(k.must(a.Gather(ctx, make([]int, size))))))
				require.Equal(t, []int64{-128 * int64(size)}, k.ints(result, nil), name)
				encodings = append(encodings, result.Encoding())
				require.Equal(t, encodings[0], result.Encoding(), "%s of %d", name, size)
			}
		}
	}
}

func TestNoEncodingShowsHowManyItemsALoopHasAdded(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	lowest := paillier.Ints(slices.Repeat([]int8{-128}, 6))
	packed := k.encrypt(lowest.Packed(1, 100))
	for _, a := range []*paillier.Array{k.encrypt(lowest), packed, k.must(packed.AddPlain(ctx, paillier.Ints([]int{0})))} {
		total := k.must(a.Gather(ctx, []int{0}))
		var encodings []paillier.Encoding
		for i := 1; i < a.Len(); i++ {
			total = k.must(total.Add(ctx, k.must(a.Gather(ctx, []int{i}))))
			encodings = append(encodings, total.Encoding())
			require.Equal(t, encodings[0], total.Encoding())
		}
		require.Equal(t, []int64{-128 * 7}, k.ints(total.Add(ctx, k.must(a.Gather(ctx, []int{0})))))
	}
}

func TestASelectionUsesOnlyTheHeadroomThatItNeeds(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	sumOf := func(headroom, size int) (*paillier.Array, error) {
		a := k.encrypt(paillier.Ints(slices.Repeat([]int8{-128}, 16)).Packed(1, headroom))
		return k.must(a.Gather(ctx, make([]int, size))).Sum(ctx)
	}
	require.Equal(t, []int64{-512}, k.ints(sumOf(2, 4)))
	require.ErrorIs(t, errorOf(sumOf(2, 5)), paillier.ErrOverflow)

	// The receiver has the rest of the headroom.
	received := k.sent(k.must(sumOf(5, 3)))
	require.Equal(t, []int64{-768}, k.ints(received.Add(ctx, received)))
}

// traced is an array on an emulated card, which tells what its kernels do.
type traced struct {
	party
	driver *emulator.Driver
	array  *paillier.Array
}

func newTraced(t *testing.T, items int) traced {
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	k := emulatedParty(t, driver)
	ciphertexts := k.pack(slices.Repeat([]*big.Int{k.book.Encrypt(one, big.NewInt(2))}, items)...)
	return traced{k, driver, k.must(k.Public().Import(t.Context(), ciphertexts, paillier.Encoding{Kind: paillier.Int, Bound: one}))}
}

// trace returns every branch and address of an operation, with a digest for each launch.
func (k traced) trace(a *paillier.Array, err error) []string {
	require.NoError(k.t, k.must(a, err).Close())
	return k.driver.TakeTrace()
}

func TestTraceOfAProductDependsOnTypesAlone(t *testing.T) {
	k := newTraced(t, 2)
	trace := func(multipliers ...int8) []string {
		return k.trace(k.array.MulPlain(t.Context(), paillier.Ints(multipliers)))
	}
	trace(1, 1) // after which like calls get the same blocks of memory
	trace(1, 1)
	want := trace(0, 0)
	require.NotEmpty(t, want)
	require.Equal(t, want, trace(-128, 127))
	require.Equal(t, want, trace(-1, -85))
}

func TestMatricesAndHistogramsMakeTheSameLaunchesWhateverTheyHold(t *testing.T) {
	const n = 20
	k, ctx := newTraced(t, n), t.Context()
	k.driver.TakeTrace()
	matrix := func(entry float64) int {
		return len(k.trace(k.array.MulMatrix(ctx, paillier.Floats(slices.Repeat([]float64{entry}, 2*n)).WithExponent(-1).WithBits(1), 2)))
	}
	require.Equal(t, matrix(-2), matrix(0))
	histogram := func(label int) int {
		return len(k.trace(k.array.SumByGroup(ctx, montgomery.Groups{Labels: slices.Repeat([]int{label}, n), Count: 2})))
	}
	require.Equal(t, histogram(1), histogram(-1))
}

func TestLargeFloatsNeedNoDeclaration(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	a := k.encrypt(paillier.Ints([]int8{1, -2}))
	for _, x := range []float64{math.Nextafter(0x1p64, 0), 0x1p64, -1e200} {
		require.Equal(t, []float64{x, -0.5}, k.floats(a.MulPlain(ctx, paillier.Floats([]float64{x, 0.25}))))
		require.Equal(t, []float64{-x}, k.floats(a.MulMatrix(ctx, paillier.Floats([]float64{x, x}), 1)))
	}
}

// Otherwise the key holder could send such a number, and learn a multiplier's sign from whether the product fails.
func TestANumberWithNoInverseFailsWhateverTheSigns(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	a := k.must(k.Public().Import(ctx, k.pack(one, k.book.N), paillier.Encoding{Kind: paillier.Int}))
	for _, sign := range []int8{-1, 1} {
		requireFailed(t, errorOf(a.MulPlain(ctx, paillier.Ints([]int8{sign}))), paillier.ErrCiphertext, 1)
		requireFailed(t, errorOf(a.MulMatrix(ctx, paillier.Ints([]int8{1, sign, 1, 0}), 2)), paillier.ErrCiphertext, 0, 1)
	}
}
