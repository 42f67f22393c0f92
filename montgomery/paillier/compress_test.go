package paillier_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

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
