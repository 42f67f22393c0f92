package scheme

import (
	"context"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func newKey(t *testing.T) Private {
	e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	p, q := big.NewInt(1<<61-1), big.NewInt(1<<62-57)
	n := new(big.Int).Mul(p, q)
	square, err := e.NewModulus(t.Context(), new(big.Int).Mul(n, n))
	require.NoError(t, err)
	return Private{Public{n, square}, NewSecret(p, q)}
}

func TestPlaintextsAndPowersAreSecretsUntilTheyMeet(t *testing.T) {
	k := newKey(t)
	var lent []byte
	m := Plaintexts{Count: 2, Width: 1, Bias: new(big.Int), Write: func(_ context.Context, dst montgomery.Packed) error {
		lent = dst.Data
		copy(lent, []byte{7, 9})
		return nil
	}}
	for name, c := range map[string]struct {
		step   func(do *montgomery.Steps, z *montgomery.Vector)
		secret bool
	}{
		"plaintexts":         {func(do *montgomery.Steps, z *montgomery.Vector) { k.Embed(do, z, m, one) }, true},
		"powers":             {func(do *montgomery.Steps, z *montgomery.Vector) { k.Public.DrawPowers(do, z, 2, nil) }, true},
		"powers by the CRT":  {func(do *montgomery.Steps, z *montgomery.Vector) { k.DrawPowers(do, z, 2, nil) }, true},
		"ciphertexts":        {func(do *montgomery.Steps, z *montgomery.Vector) { k.Public.Encrypt(do, z, m, nil) }, false},
		"ciphertexts by CRT": {func(do *montgomery.Steps, z *montgomery.Vector) { k.Encrypt(do, z, m, nil) }, false},
	} {
		z := k.Square.NewVector()
		require.NoError(t, k.Square.Chain(t.Context(), func(do *montgomery.Steps) { c.step(do, z) }))
		require.Equal(t, c.secret, z.IsSecret(), name)
		require.NotContains(t, lent, byte(9), name)
	}
}

func TestAllOfALongBufferGetsRandomnessAndIsWiped(t *testing.T) {
	var lent []byte
	require.NoError(t, WithSecrets(768<<10+16, 1, func(secrets montgomery.Packed) error {
		lent = secrets.Data
		err := ReadRandom(t.Context(), nil, lent)
		seen := map[[16]byte]bool{{}: true}
		for block := range slices.Chunk(lent, 16) {
			seen[[16]byte(block)] = true
		}
		require.Equal(t, 1+len(lent)/16, len(seen))
		return err
	}))
	require.Zero(t, slices.Max(lent))
}
