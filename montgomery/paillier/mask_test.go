package paillier_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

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
