package paillier_test

import (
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
