package batchrsa

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func benchmarkDecrypt(b *testing.B, k *PrivateKey, count int) {
	ciphertexts, err := k.Public().EncryptOAEP(b.Context(), numbered(count, 32), oaepSHA256)
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_, err := k.DecryptOAEP(b.Context(), ciphertexts, oaepSHA256)
		require.NoError(b, err)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/item")
}

func BenchmarkDecrypt2048(b *testing.B) {
	key := key2048()
	b.Run("one", func(b *testing.B) { benchmarkDecrypt(b, prepare(b, key), 1) })
	b.Run("batch", func(b *testing.B) { benchmarkDecrypt(b, prepare(b, key), 512) })
	b.Run("padding only", func(b *testing.B) {
		k := prepare(b, key)
		skipExponentiation(k)
		benchmarkDecrypt(b, k, chunkItems)
	})
	b.Run("crypto/rsa", func(b *testing.B) {
		ciphertexts, err := prepare(b, key).Public().EncryptOAEP(b.Context(), numbered(1, 32), oaepSHA256)
		require.NoError(b, err)
		for b.Loop() {
			_, err := key.Decrypt(nil, ciphertexts[0], &oaepSHA256)
			require.NoError(b, err)
		}
	})
}
