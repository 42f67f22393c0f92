package batchrsa

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rsa"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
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

func TestCorruptKeyGivesNoResult(t *testing.T) {
	for name, corrupt := range map[string]func(*batch.CRT){
		"exponent":      func(c *batch.CRT) { c.Factors[0].Exponent.Data[9] ^= 1 },
		"prime":         func(c *batch.CRT) { c.Factors[1].Modulus.Data[9] ^= 1 },
		"reduction":     func(c *batch.CRT) { c.Factors[1].Reduce.Words[30] ^= 1 },
		"recombination": func(c *batch.CRT) { c.Recombine.Words[30] ^= 1 },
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

func TestALongBatchGoesInWholeWaves(t *testing.T) {
	const n = 100_000
	for wave, want := range map[int][]int{1: {1696, 32768, 32768, 32768}, 25344: {23968, 25344, 25344, 25344}, 67584: {32416, 67584}} {
		sizes := make(chan int, n)
		op := operation{wave: func(int) int { return wave }}
		require.NoError(t, op.inChunks(t.Context(), n, func(_ context.Context, lo, hi int) error {
			sizes <- hi - lo
			return nil
		}))
		require.Len(t, sizes, len(want))
		var got []int
		for range want {
			got = append(got, <-sizes)
		}
		require.ElementsMatch(t, want, got)
	}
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

func TestLessAtEveryByte(t *testing.T) {
	x := bytes.Repeat([]byte{0x80}, 21)
	require.False(t, less(x, x))
	for at := range x {
		y := append(bytes.Clone(x[:at]), 0x81)
		y = append(y, make([]byte, len(x)-len(y))...)
		require.True(t, less(x, y), "byte %d", at)
		require.False(t, less(y, x), "byte %d", at)
	}
}
