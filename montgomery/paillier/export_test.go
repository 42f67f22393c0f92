package paillier_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

// These files are never made again. A new version of the format adds its own.
func TestSamplesOfTheByteFormOpen(t *testing.T) {
	k := sampleParty(t, montgomery.CPU)
	for name, want := range map[string]struct {
		values   []float64
		shape    []int
		encoding paillier.Encoding
	}{
		"floats-v1.bin": {[]float64{0, 1, -1, 0.5, -2.25, 1e10}, []int{2, 3}, paillier.Encoding{Kind: paillier.Float, Exponent: -32, Bound: powerOfTwo(256)}},
		"packed-v1.bin": {[]float64{-32768, 7, 12345, -1}, []int{2}, paillier.Encoding{Kind: paillier.Int, Bound: powerOfTwo(15), Slots: 2, SlotBits: 27}},
		"long-v2.bin": {
			[]float64{-128, 127, 0, 1, -1, 2, 3, 4, 5, 6}, []int{2}, paillier.Encoding{Kind: paillier.Int, Bound: powerOfTwo(7), Slots: 5, SlotBits: 209},
		},
		"compressed-v2.bin": {
			[]float64{1, -1, 0.5, 0, -0.25, 2, 3, 4, 5, 6, 7, -8}, []int{3, 2},
			paillier.Encoding{Kind: paillier.Float, Exponent: -25, Bound: powerOfTwo(103), Slots: 2, SlotBits: 215},
		},
	} {
		a := k.must(k.Public().Unmarshal(t.Context(), sample(t, name)))
		require.Equal(t, want.values, k.floats(a, nil))
		require.Equal(t, want.shape, a.Shape())
		require.Equal(t, want.encoding, a.Encoding())
		again, err := a.Marshal(t.Context(), paillier.Export{})
		require.NoError(t, err)
		require.Equal(t, sample(t, name), again)
	}
}

func TestADamagedByteFormGivesNoNumber(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	for _, name := range []string{"packed-v1.bin", "long-v2.bin", "compressed-v2.bin"} {
		data := sample(t, name)
		for length := range data {
			require.ErrorIs(t, errorOf(k.Public().Unmarshal(ctx, data[:length])), paillier.ErrFormat, "%s cut to %d bytes", name, length)
		}
	}
	data := sample(t, "packed-v1.bin")
	require.ErrorIs(t, errorOf(k.Public().Unmarshal(ctx, append(slices.Clone(data), 0))), paillier.ErrFormat)
	flipped := func(at int) []byte {
		damaged := slices.Clone(data)
		damaged[at] ^= 2
		return damaged
	}
	for at := range len(data) - 2*256 {
		require.ErrorIs(t, errorOf(k.Public().Unmarshal(ctx, flipped(at))), paillier.ErrFormat, "byte %d", at)
	}
	require.ErrorContains(t, errorOf(k.Public().Unmarshal(ctx, flipped(8))), "version 3")
	_, err := k.DecryptInts(ctx, k.must(k.Public().Unmarshal(ctx, flipped(len(data)-1))))
	requireFailed(t, err, paillier.ErrOverflow, 2, 3)

	other, err := paillier.NewPublicKey(ctx, k.engine, new(big.Int).Mul(k.book.N, k.book.P))
	require.NoError(t, err)
	require.ErrorIs(t, errorOf(other.Unmarshal(ctx, data)), paillier.ErrMixedKeys)
}

func TestShapesAreStored(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	for count, shape := range [][]int{{3, 0}, {}, {1, 2, 1}} {
		a := k.encrypt(paillier.Ints(make([]int, count)))
		data, err := a.Marshal(ctx, paillier.Export{Shape: shape})
		require.NoError(t, err)
		require.Equal(t, shape, k.must(k.Public().Unmarshal(ctx, data)).Shape())
		_, err = a.Marshal(ctx, paillier.Export{Shape: []int{-1, -count}})
		require.ErrorIs(t, err, montgomery.ErrInvalid)
	}
}

func TestComputedArraysGetFreshRandomness(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		ctx, keep := t.Context(), paillier.Export{KeepRandomness: true}
		a := k.encrypt(paillier.Ints([]int{7, 7}))
		given := k.ciphertexts(a, paillier.Export{})
		require.NotEqual(t, given[0], given[1])
		require.Equal(t, given, k.ciphertexts(a, paillier.Export{}))

		bins := k.must(a.SumByGroup(ctx, montgomery.Groups{Labels: []int{1, 2}, Count: 3}))
		require.Equal(t, []*big.Int{one, given[0], given[1]}, k.ciphertexts(bins, keep))

		data, err := bins.Marshal(ctx, keep)
		require.NoError(t, err)
		readBack := k.must(k.Public().Unmarshal(ctx, data))
		require.Equal(t, one, k.ciphertexts(readBack, keep)[0])

		zeros := paillier.Ints([]int{0})
		results := []*paillier.Array{
			bins, readBack, k.must(a.Add(ctx, a)), k.must(a.Neg(ctx)), k.must(a.AddPlain(ctx, zeros)), k.must(a.MulPlain(ctx, zeros)), k.must(a.Sum(ctx)),
			k.must(a.MulMatrix(ctx, paillier.Ints([]int{0, 1}), 1)), k.must(a.RunningSum(ctx, 0)), k.must(a.Gather(ctx, []int{1})), k.must(paillier.Join(ctx, a)),
		}
		if k.isEmulated() {
			results = results[:1]
		}
		for i, computed := range results {
			data, err := computed.Marshal(ctx, paillier.Export{})
			require.NoError(t, err)
			stored := k.must(k.Public().Unmarshal(ctx, data))
			require.Equal(t, k.ints(computed, nil), k.ints(stored, nil))
			kept, fresh := k.ciphertexts(computed, keep), k.ciphertexts(computed, paillier.Export{})
			for item, c := range k.ciphertexts(stored, keep) {
				require.NotEqual(t, kept[item], c, "case %d", i)
				require.NotEqual(t, kept[item], fresh[item], "case %d", i)
				require.NotEqual(t, fresh[item], c, "case %d", i)
			}
		}
	})
}

func TestPairsOfUnequalExponents(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	given := k.pack(k.book.Encrypt(big.NewInt(-3), big.NewInt(5)), k.book.Encrypt(big.NewInt(24), big.NewInt(7)))
	require.Equal(t, []int64{-3, 24}, k.ints(k.Public().ImportPairs(ctx, given, []int{0, 0})))
	require.Equal(t, []float64{-3. / 16, 1.5}, k.floats(k.Public().ImportPairs(ctx, given, []int{-1, -1})))
	require.Equal(t, []float64{-3 * 256, 0x18p-160}, k.floats(k.Public().ImportPairs(ctx, given, []int{2, -40})))
	require.Empty(t, k.ints(k.Public().ImportPairs(ctx, k.pack(), nil)))
	aboveSquare := k.pack(one, new(big.Int).Add(k.book.Square, one))
	requireFailed(t, errorOf(k.Public().ImportPairs(ctx, aboveSquare, []int{0, -1})), paillier.ErrCiphertext, 1)
	require.ErrorIs(t, errorOf(k.Public().ImportPairs(ctx, given, []int{0, -250})), paillier.ErrOverflow)
	require.ErrorIs(t, errorOf(k.Public().ImportPairs(ctx, given, []int{0, 1 << 30})), montgomery.ErrInvalid)
	require.ErrorIs(t, errorOf(k.Public().ImportPairs(ctx, given, []int{0})), montgomery.ErrInvalid)

	for i, e := range []paillier.Encoding{
		{}, {Kind: paillier.Int, Exponent: -1}, {Kind: paillier.Int, Bound: new(big.Int)}, {Kind: paillier.Int, Bound: k.book.N}, {Kind: paillier.Int, Slots: 2},
	} {
		require.ErrorIs(t, errorOf(k.Public().Import(ctx, given, e)), montgomery.ErrInvalid, "case %d", i)
	}
}
