package paillier_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func TestQuotientsHaveAFloatsPrecision(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	random := rand.New(seeded(1))
	divisors := []float64{49, -3, 1, 0.1, 0x1p72, 1e-30, math.Nextafter(2, 0), math.Nextafter(1, 2)}
	for range 24 {
		divisors = append(divisors, math.Ldexp(random.Float64()-0.5, random.IntN(140)-70))
	}
	x := k.encrypt(paillier.Floats(divisors).WithExponent(-48))
	for i, got := range k.floats(x.DivPlain(ctx, paillier.Floats(divisors))) {
		require.Equal(t, math.Float64bits(1), math.Float64bits(got), "%v over itself is %v", divisors[i], got)
	}
	for i, got := range k.floats(k.encrypt(paillier.Ints([]int{7})).DivPlain(ctx, paillier.Floats(divisors))) {
		require.InEpsilon(t, 7/divisors[i], got, 0x1p-52)
	}

	whole := []int64{49, -1, math.MaxInt64, math.MinInt64}
	require.Equal(t, []float64{1, 1, 1, 1}, k.floats(k.encrypt(paillier.Ints(whole)).DivPlain(ctx, paillier.Ints(whole))))
	long := paillier.BigInts([]*big.Int{new(big.Int).Exp(big.NewInt(3), big.NewInt(121), nil)}).WithBits(200)
	require.Equal(t, []float64{1}, k.floats(k.encrypt(long).DivPlain(ctx, long)))
}

func TestADivisorsDeclarationsCount(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	a := k.encrypt(paillier.Floats([]float64{0x3p140}))
	large := paillier.Floats([]float64{0x3p139})
	require.Equal(t, []float64{2}, k.floats(a.DivPlain(ctx, large.WithBits(141))))
	require.Equal(t, []float64{0x1p140}, k.floats(a.DivPlain(ctx, paillier.Floats([]float64{3.01}).WithExponent(-1))))

	for name, refused := range map[string]struct {
		divisors paillier.Plain
		want     error
	}{
		"large":           {large, paillier.ErrOverflow},
		"beyond its bits": {large.WithBits(140), paillier.ErrOverflow},
		"zero":            {paillier.Ints([]int{0}), montgomery.ErrInvalid},
		"rounded to zero": {paillier.Floats([]float64{0.01}).WithExponent(-1), montgomery.ErrInvalid},
		"not finite":      {paillier.Floats([]float64{math.Inf(1)}), paillier.ErrNotFinite},
	} {
		_, err := a.DivPlain(ctx, refused.divisors)
		require.ErrorIs(t, err, refused.want, name)
	}
}

func TestAQuotientsEncodingDoesNotShowTheDivisor(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	a := k.encrypt(paillier.Ints([]int{1}))
	over := func(divisor int) paillier.Encoding {
		return k.must(a.DivPlain(ctx, paillier.Ints([]int{divisor}))).Encoding()
	}
	require.Equal(t, over(1), over(-1_000_003))
}

func TestPackedSlotsAreDividedAsFarAsTheyHaveRoom(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	values := paillier.Ints([]int8{6, -3})
	three := paillier.Ints([]int{3})
	require.Equal(t, []float64{2, -1}, k.floats(k.encrypt(values.Packed(2, 96)).DivPlain(ctx, three)))

	narrow := k.encrypt(values.Packed(2, 16))
	require.Equal(t, []float64{1.5, -0.75}, k.floats(narrow.DivPlain(ctx, paillier.Ints([]int{4}))))
	_, err := narrow.DivPlain(ctx, three)
	require.ErrorContains(t, err, "headroom")
}
