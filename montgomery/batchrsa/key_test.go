package batchrsa

import (
	"crypto/rsa"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func TestRawOnEveryShapeOfKey(t *testing.T) {
	for _, c := range []struct {
		e      int
		primes []int
	}{
		{65537, []int{512, 512}},
		{3, []int{512, 513}},
		{17, []int{521, 510}},
		{65537, []int{1000, 61}},
		{65537, []int{9, 1100}},
		{3, []int{345, 341, 350}},
		{1<<31 - 1, []int{300, 200, 257, 255, 129}},
		{65537, []int{1536, 1536}},
		{65537, slices.Repeat([]int{1024}, 16)},
	} {
		t.Run(fmt.Sprint(c.e, c.primes), func(t *testing.T) {
			key := seededKey(c.e, c.primes...)
			k := prepare(t, key)
			want := [][]byte{randomBytes(seeded(1), key.Size())}
			want[0][0] = 0
			for _, x := range []*big.Int{new(big.Int), one, new(big.Int).Sub(key.N, one), key.Primes[0], key.Primes[1]} {
				want = append(want, blockOf(key, x))
			}
			raised, err := k.Public().Raw(t.Context(), want)
			require.NoError(t, err)
			for i := range want {
				require.Equal(t, encryptRaw(key, want[i]), raised[i])
			}
			got, err := k.Raw(t.Context(), raised)
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}

func TestLongPublicExponent(t *testing.T) {
	key := key1024()
	e := new(big.Int).Sub(new(big.Int).Lsh(one, 521), one)
	k, err := NewPrivateKeyFromPrimes(cpuEngine(t), key.Primes, e)
	require.NoError(t, err)
	blinded := blockOf(key, big.NewInt(123456789))
	signed, err := k.Raw(t.Context(), [][]byte{blinded})
	require.NoError(t, err)
	require.Equal(t, blinded, power(key, signed[0], e))

	public, err := NewPublicKeyFromModulus(cpuEngine(t), key.N, e)
	require.NoError(t, err)
	back, err := public.Raw(t.Context(), signed)
	require.NoError(t, err)
	require.Equal(t, blinded, back[0])
	require.Same(t, k.Public(), newBatcher(t, k).Public())
}

func TestInconsistentKeysAreRefused(t *testing.T) {
	good := key1024()
	p, q := good.Primes[0], good.Primes[1]
	plus2 := func(x *big.Int) *big.Int { return new(big.Int).Add(x, big.NewInt(2)) }
	huge := new(big.Int).Add(new(big.Int).Lsh(one, 1<<20), one)
	for _, c := range []struct {
		cause  string
		change func(*rsa.PrivateKey)
	}{
		{"not the product", func(k *rsa.PrivateKey) { k.N = plus2(k.N) }},
		{"not the product", func(k *rsa.PrivateKey) { k.N = nil }},
		{"does not match", func(k *rsa.PrivateKey) { k.D = plus2(k.D) }},
		{"does not match", func(k *rsa.PrivateKey) { k.E = 65539 }},
		{"missing", func(k *rsa.PrivateKey) { k.D = nil }},
		{"public exponent is not", func(k *rsa.PrivateKey) { k.E = 1 }},
		{"public exponent is not", func(k *rsa.PrivateKey) { k.E = 65536 }},
		{"public exponent is not", func(k *rsa.PrivateKey) { k.E = -3 }},
		{"0 primes", func(k *rsa.PrivateKey) { k.Primes = nil }},
		{"not an odd number", func(k *rsa.PrivateKey) { k.Primes = []*big.Int{p, nil} }},
		{"not an odd number", func(k *rsa.PrivateKey) { k.Primes = []*big.Int{k.N, one} }},
		{"equal", func(k *rsa.PrivateKey) { k.Primes = []*big.Int{p, p} }},
		{"more than 16384 bits", func(k *rsa.PrivateKey) { k.Primes = []*big.Int{q, huge} }},
		{"precomputed", func(k *rsa.PrivateKey) { k.Precomputed.Dq = plus2(k.Precomputed.Dq) }},
		{"precomputed", func(k *rsa.PrivateKey) { k.Precomputed.Qinv = plus2(k.Precomputed.Qinv) }},
		{"1023 bits", func(k *rsa.PrivateKey) { *k = *seededKey(3, 512, 511) }},
	} {
		key := *good
		c.change(&key)
		_, err := NewPrivateKey(cpuEngine(t), &key)
		require.ErrorIs(t, err, ErrKey, c.cause)
		require.ErrorContains(t, err, c.cause)
	}

	three := seededKey(65537, 400, 400, 400).Primes
	_, err := NewPrivateKeyFromPrimes(cpuEngine(t), []*big.Int{three[0], new(big.Int).Mul(three[1], three[2])}, big.NewInt(65537))
	require.ErrorContains(t, err, "composite")
	oddPart := new(big.Int).Sub(p, one)
	_, err = NewPrivateKeyFromPrimes(cpuEngine(t), good.Primes, oddPart.Rsh(oddPart, oddPart.TrailingZeroBits()))
	require.ErrorContains(t, err, "shares a factor")
	_, err = NewPrivateKey(cpuEngine(t), nil)
	require.ErrorIs(t, err, ErrKey)
	_, err = NewPublicKey(cpuEngine(t), &rsa.PublicKey{N: huge, E: 3})
	require.ErrorIs(t, err, ErrKey)
	_, err = NewPrivateKey(nil, good)
	require.ErrorIs(t, err, montgomery.ErrInvalid)
}

func TestCloseWipesOnlyItsOwnCopy(t *testing.T) {
	key := seededKey(65537, 512, 512)
	k := prepare(t, key)
	require.Equal(t, "RSA-1024 private key", fmt.Sprintf("%+v", k))
	secret := k.secret
	require.NoError(t, k.Close())
	require.NoError(t, k.Close())

	require.Zero(t, slices.Max(secret.Recombine.Words))
	for i := range secret.Factors {
		f := secret.Factors[i]
		require.Zero(t, slices.Max(slices.Concat(f.Modulus.Data, f.Exponent.Data)))
		require.Zero(t, slices.Max(f.Reduce.Words))
	}
	require.NoError(t, key.Validate())
	blocks := [][]byte{blockOf(key, one)}
	_, err := k.Raw(t.Context(), blocks)
	require.ErrorIs(t, err, ErrClosed)
	_, err = k.Public().Raw(t.Context(), blocks)
	require.NoError(t, err)
}
