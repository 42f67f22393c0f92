package batchrsa

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rsa"
	"encoding/binary"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/need"
	"github.com/montgpu/montgpu/montgomery"
)

var oaepSHA256 = rsa.OAEPOptions{Hash: crypto.SHA256}

func numbered(n, length int) [][]byte {
	items := make([][]byte, n)
	for i := range items {
		items[i] = binary.BigEndian.AppendUint32(make([]byte, length-4), uint32(i+2))
	}
	return items
}

// A signature that is right modulo one prime only reveals that prime.
func TestFaultyResultIsWithheld(t *testing.T) {
	key, digests := key1024(), numbered(5, 32)
	for _, modulus := range []*big.Int{key.Primes[0], key.Primes[1], key.N} {
		k := prepare(t, key)
		want, err := k.SignPKCS1v15(t.Context(), digests, crypto.SHA256)
		require.NoError(t, err)
		afterSecret(k, func(results, m montgomery.Packed) {
			if bytes.Equal(m.Data, modulus.Bytes()) {
				results.At(3)[17] ^= 0x10
			}
		})
		got, err := k.SignPKCS1v15(t.Context(), digests, crypto.SHA256)
		require.Equal(t, map[int]error{3: ErrFault}, failures(t, err))
		want[3] = nil
		require.Equal(t, want, got)
	}
}

func TestCorruptKeyGivesNoResult(t *testing.T) {
	for name, corrupt := range map[string]func(*crtKey){
		"exponent":      func(c *crtKey) { c.factors[0].exponent.Data[9] ^= 1 },
		"prime":         func(c *crtKey) { c.factors[1].prime.Data[9] ^= 1 },
		"reduction":     func(c *crtKey) { c.factors[1].reduce.table[9] ^= 1 },
		"recombination": func(c *crtKey) { c.recombine.table[9] ^= 1 },
	} {
		k := prepare(t, key1024())
		corrupt(k.secret)
		got, err := k.SignPSS(t.Context(), numbered(2, 32), rsa.PSSOptions{Hash: crypto.SHA256})
		require.Equal(t, map[int]error{0: ErrFault, 1: ErrFault}, failures(t, err), name)
		require.Equal(t, [][]byte{nil, nil}, got, name)
	}
}

func TestLongBatchKeepsItsOrder(t *testing.T) {
	k := prepare(t, key1024())
	skipExponentiation(k)
	blocks := numbered(2*chunkItems+5, k.Public().Size())
	bad := []int{0, chunkItems, len(blocks) - 1}
	for _, i := range bad {
		blocks[i] = nil
	}
	got, err := k.Raw(t.Context(), blocks)
	require.Equal(t, map[int]error{bad[0]: errBlock, bad[1]: errBlock, bad[2]: errBlock}, failures(t, err))
	require.True(t, slices.EqualFunc(blocks, got, bytes.Equal))
}

func TestWholeCallErrors(t *testing.T) {
	engine := cpuEngine(t)
	k, err := NewPrivateKey(engine, key1024())
	require.NoError(t, err)
	blocks := numbered(3, 128)

	got, err := k.Raw(t.Context(), nil)
	require.NoError(t, err)
	require.Empty(t, got)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	got, err = k.Raw(cancelled, blocks)
	require.ErrorIs(t, err, context.Canceled)
	require.Nil(t, got)

	require.NoError(t, engine.Close())
	_, err = k.Raw(t.Context(), blocks)
	require.ErrorIs(t, err, montgomery.ErrClosed)

	k, err = NewPrivateKey(openEngine(t, montgomery.Config{Backend: montgomery.CPU, Strategy: montgomery.Warp}), key1024())
	require.NoError(t, err)
	_, err = k.Raw(t.Context(), blocks)
	require.ErrorIs(t, err, montgomery.ErrUnsupported)

	public, err := NewPublicKey(openEngine(t, montgomery.Config{Backend: montgomery.CPU, MaxModulusBits: 512}), &key1024().PublicKey)
	require.NoError(t, err)
	err = public.VerifyPKCS1v15(t.Context(), numbered(3, 32), blocks, crypto.SHA256)
	require.ErrorIs(t, err, montgomery.ErrTooLarge)
	require.NotErrorAs(t, err, new(*montgomery.BatchError))
}

func TestOnGPU(t *testing.T) {
	engine, err := montgomery.Open(montgomery.Config{Backend: montgomery.CUDA})
	need.Or(t, "gpu", err)
	defer engine.Close()
	for _, key := range []*rsa.PrivateKey{key2048(), seededKey(3, 513, 700, 340), seededKey(65537, 2048, 2048)} {
		k, err := NewPrivateKey(engine, key)
		require.NoError(t, err)
		for _, count := range []int{1, 100, chunkItems + 1} {
			messages := numbered(count, 32)
			ciphertexts, err := k.Public().EncryptOAEP(t.Context(), messages, oaepSHA256)
			require.NoError(t, err)
			last, err := key.Decrypt(nil, ciphertexts[count-1], &oaepSHA256)
			require.NoError(t, err)
			require.Equal(t, messages[count-1], last)
			got, err := k.DecryptOAEP(t.Context(), ciphertexts, oaepSHA256)
			require.NoError(t, err)
			require.True(t, slices.EqualFunc(messages, got, bytes.Equal))
		}
		require.NoError(t, k.Close())
	}
	require.Positive(t, engine.Stats().GPUItems)
	require.Zero(t, engine.Stats().CPUItems)
}
