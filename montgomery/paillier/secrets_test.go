package paillier

import (
	"context"
	"crypto/rand"
	"io"
	"math/big"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/montgomery"
)

// nonzero counts the words and bytes that are not zero in the slices below v.
func nonzero(v reflect.Value) (count int) {
	switch v.Kind() {
	case reflect.Pointer:
		return nonzero(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			count += nonzero(v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if item := v.Index(i); item.CanUint() && !item.IsZero() {
				count++
			}
			count += nonzero(v.Index(i))
		}
	}
	return count
}

func sampleKey(t *testing.T) *PrivateKey {
	e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	text, err := os.ReadFile("../../testdata/paillier/key.json")
	require.NoError(t, err)
	k, err := ParsePrivateKey(t.Context(), e, text)
	require.NoError(t, err)
	return k
}

func TestCloseWipesTheKey(t *testing.T) {
	k := sampleKey(t)
	secrets, p, q := k.secret, k.secret.P.Bits(), k.secret.Q.Bits()
	require.Positive(t, nonzero(reflect.ValueOf(secrets)))
	require.NoError(t, k.Close())
	require.Zero(t, nonzero(reflect.ValueOf(secrets))+nonzero(reflect.ValueOf(p))+nonzero(reflect.ValueOf(q)))
}

// keepingReader remembers the buffer that it has filled.
type keepingReader struct{ filled []byte }

func (r *keepingReader) Read(dst []byte) (int, error) {
	r.filled = dst
	return rand.Read(dst)
}

func TestRandomnessIsSecretAndIsWiped(t *testing.T) {
	k, ctx := sampleKey(t), t.Context()
	for _, encrypt := range []func(context.Context, io.Reader, Plain) (*Array, error){k.Encrypt, k.public.Encrypt} {
		var random keepingReader
		_, err := encrypt(ctx, &random, Ints([]int{-1, 2}))
		require.NoError(t, err)
		require.Zero(t, slices.Max(random.filled))
	}
	require.NoError(t, k.public.square.Chain(ctx, func(do *montgomery.Steps) {
		plaintexts, powers := do.NewVector(), do.NewVector()
		k.public.scheme().Embed(do, plaintexts, Ints([]int{1}).plaintexts(k.public.packing(Encoding{Kind: Int, Bound: one}, 1, false)), one)
		k.public.scheme().DrawPowers(do, powers, 1, nil)
		require.True(t, plaintexts.IsSecret() && powers.IsSecret())
	}))
}

// So many take more randomness than one core draws at a time. An item that got none would fail the check.
func TestEveryItemOfALongArrayGetsRandomness(t *testing.T) {
	k := sampleKey(t)
	a, err := k.Encrypt(t.Context(), nil, Ints(make([]int8, 2000)))
	require.NoError(t, err)
	ciphertexts, err := a.Ciphertexts(t.Context(), Export{})
	require.NoError(t, err)
	seen := map[string]bool{}
	for i := range ciphertexts.Len() {
		seen[string(ciphertexts.At(i))] = true
	}
	require.Equal(t, a.Len(), len(seen))
}

func TestCloseWipesAMask(t *testing.T) {
	a, err := sampleKey(t).public.Encrypt(t.Context(), nil, Ints([]int{1}))
	require.NoError(t, err)
	_, mask, err := a.Mask(t.Context(), nil)
	require.NoError(t, err)
	numbers := mask.numbers.Data
	require.NotZero(t, slices.Max(numbers))
	require.NoError(t, mask.Close())
	require.Zero(t, slices.Max(numbers))
}

func TestMultipliersHaveTheLengthOfTheirType(t *testing.T) {
	a, err := sampleKey(t).public.Encrypt(t.Context(), nil, Ints([]int{1}))
	require.NoError(t, err)
	for want, all := range map[int][]Plain{
		8:   {Ints([]uint8{0}), Ints([]int8{-128}), Ints([]int{0}).WithBits(7)},
		96:  {Floats([]float64{0}).WithExponent(-8), Floats([]float32{-0x1.8p63}).WithExponent(-8)},
		161: {Floats([]float32{0x1p64}).WithExponent(-8), Floats([]float32{0x1p100}).WithExponent(-8)},
		201: {BigInts([]*big.Int{one}).WithBits(200)},
	} {
		for _, values := range all {
			m, err := a.multipliers(t.Context(), values)
			require.NoError(t, err)
			require.Equal(t, want, m.bits)
		}
	}
}

// With one prime's weights gone, a plaintext is right modulo the other prime alone.
func TestAFaultInAWidePlaintextIsCaught(t *testing.T) {
	k, ctx := sampleKey(t), t.Context()
	values := []*big.Int{big.NewInt(5)}
	var arrays []*Array
	for _, plain := range []Plain{FullWidthInts(values), FullWidthInts(slices.Repeat(values, 3)), BigInts(values).WithBits(1021)} {
		a, err := k.public.Encrypt(ctx, nil, plain)
		require.NoError(t, err)
		arrays = append(arrays, a)
	}
	clearFirstTerm(&k.secret.Decryption.Recombine)
	for _, a := range arrays {
		got, err := k.DecryptBigInts(ctx, a)
		require.ErrorIs(t, err, ErrFault)
		require.Nil(t, got)
	}
}

func TestAFaultInOneHalfOfAnEncryptionIsCaught(t *testing.T) {
	for name, damage := range map[string]func(half *batch.Factor){
		// The power is 1, which is an n-th power, but not that of r.
		"no exponent": func(half *batch.Factor) { clear(half.Exponent.Data) },
		// The power is r, which is no n-th power.
		"the exponent 1": func(half *batch.Factor) { one.FillBytes(half.Exponent.Data) },
	} {
		k := sampleKey(t)
		damage(k.secret.Encryption.Factors[1])
		a, err := k.Encrypt(t.Context(), nil, Ints([]int{1, 2, 3}))
		require.ErrorIs(t, err, ErrFault, name)
		require.Nil(t, a)
	}
}

func clearFirstTerm(m *nat.LinearMap) {
	for weights := range slices.Chunk(m.Words[1+m.Outputs:], m.Inputs) {
		clear(weights[:m.Inputs/2])
	}
}
