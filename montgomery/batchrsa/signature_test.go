package batchrsa

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func TestPKCS1v15SignaturesAreCryptoRSAs(t *testing.T) {
	key := key1024()
	k := prepare(t, key)
	for _, hash := range append(slices.Collect(maps.Keys(hashIdentifiers)), 0, crypto.MD5SHA1) {
		size := 117
		if hash != 0 {
			size = hash.Size()
		}
		digests := [][]byte{randomBytes(seeded(3), size), make([]byte, size+1)}
		got, err := k.SignPKCS1v15(t.Context(), digests, hash)
		require.Len(t, failures(t, err), 1)
		want, err := rsa.SignPKCS1v15(nil, key, hash, digests[0])
		require.NoError(t, err)
		require.Equal(t, [][]byte{want, nil}, got, hash)
		err = k.Public().VerifyPKCS1v15(t.Context(), digests, [][]byte{want, want}, hash)
		require.Equal(t, map[int]error{1: rsa.ErrVerification}, failures(t, err))
	}
}

func TestPSSAgreesWithCryptoRSA(t *testing.T) {
	// At 1025 bits an encoding is a byte shorter than the modulus.
	for _, bits := range []int{1024, 1025, 1026, 1031} {
		key := seededKey(65537, 512, bits-512)
		k := prepare(t, key)
		for _, opts := range []rsa.PSSOptions{
			{Hash: crypto.SHA256},
			{Hash: crypto.SHA384, SaltLength: rsa.PSSSaltLengthEqualsHash},
			{Hash: crypto.SHA1, SaltLength: 7},
		} {
			digests := numbered(4, opts.Hash.Size())
			ours, err := k.SignPSS(t.Context(), digests, opts)
			require.NoError(t, err)
			theirs := make([][]byte, len(digests))
			for i, digest := range digests {
				require.NoError(t, rsa.VerifyPSS(&key.PublicKey, opts.Hash, digest, ours[i], &opts))
				theirs[i], err = key.Sign(rand.Reader, digest, &opts)
				require.NoError(t, err)
			}
			require.NoError(t, k.Public().VerifyPSS(t.Context(), digests, theirs, opts))
			require.NoError(t, k.Public().VerifyPSS(t.Context(), digests, theirs, rsa.PSSOptions{Hash: opts.Hash}))
			err = k.Public().VerifyPSS(t.Context(), digests, theirs, rsa.PSSOptions{Hash: opts.Hash, SaltLength: 8})
			require.Len(t, failures(t, err), len(digests))
		}
	}
}

func TestPSSParameters(t *testing.T) {
	k, digests := prepare(t, seededKey(65537, 512, 512)), numbered(2, crypto.SHA256.Size())
	for _, salt := range []int{0, 20} {
		signatures, err := k.SignPSSWith(t.Context(), digests, PSSParameters{crypto.SHA256, crypto.SHA1, salt})
		require.NoError(t, err)
		verify := func(mask crypto.Hash, leastSalt int) error {
			return k.Public().VerifyPSSWith(t.Context(), digests, signatures, PSSParameters{crypto.SHA256, mask, leastSalt})
		}
		require.NoError(t, verify(crypto.SHA1, salt))
		require.NoError(t, verify(crypto.SHA1, 0))
		require.Len(t, failures(t, verify(crypto.SHA1, salt+1)), 2)
		require.Len(t, failures(t, verify(crypto.SHA256, salt)), 2)
		require.ErrorContains(t, verify(0, salt), "no hash")
		require.ErrorContains(t, verify(crypto.SHA1, 95), "room for 94")
	}
}

// forgeries returns signatures of a good signature's block with one bit changed,
// at both ends of every byte, and other spellings of the signature itself.
func forgeries(t *testing.T, key *rsa.PrivateKey, k *PrivateKey, good []byte) [][]byte {
	var blocks [][]byte
	for at := range good {
		for _, bit := range []byte{0x01, 0x80} {
			block := encryptRaw(key, good)
			block[at] ^= bit
			if less(block, k.public.n.Data) {
				blocks = append(blocks, block)
			}
		}
	}
	forged, err := k.Raw(t.Context(), blocks)
	require.NoError(t, err)
	return append(forged, nil, good[1:], append([]byte{0}, good...), new(big.Int).Add(key.N, new(big.Int).SetBytes(good)).Bytes())
}

func TestEveryPartOfASignatureCounts(t *testing.T) {
	digest, opts := bytes.Repeat([]byte{5}, 32), rsa.PSSOptions{Hash: crypto.SHA256, SaltLength: 20}
	for _, key := range []*rsa.PrivateKey{key1024(), seededKey(3, 512, 513)} {
		t.Run(fmt.Sprint(key.N.BitLen()), func(t *testing.T) {
			k := prepare(t, key)
			good, err := key.Sign(rand.Reader, digest, &opts)
			require.NoError(t, err)
			bad := forgeries(t, key, k, good)
			err = k.Public().VerifyPSS(t.Context(), slices.Repeat([][]byte{digest}, len(bad)), bad, rsa.PSSOptions{Hash: crypto.SHA256})
			require.Len(t, failures(t, err), len(bad))

			good, err = key.Sign(nil, digest, crypto.SHA256)
			require.NoError(t, err)
			bad = forgeries(t, key, k, good)
			err = k.Public().VerifyPKCS1v15(t.Context(), slices.Repeat([][]byte{digest}, len(bad)), bad, crypto.SHA256)
			require.Len(t, failures(t, err), len(bad))
		})
	}
}

func TestBadSignatureOptions(t *testing.T) {
	k := prepare(t, key1024())
	for _, opts := range []rsa.PSSOptions{{}, {Hash: crypto.SHA256, SaltLength: -2}, {Hash: crypto.SHA256, SaltLength: 95}, {Hash: crypto.SHA512, SaltLength: -1}} {
		_, err := k.SignPSS(t.Context(), nil, opts)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
		require.ErrorIs(t, k.Public().VerifyPSS(t.Context(), nil, nil, opts), montgomery.ErrInvalid)
	}
	_, err := k.SignPKCS1v15(t.Context(), nil, crypto.BLAKE2b_256)
	require.ErrorIs(t, err, montgomery.ErrInvalid)
	require.ErrorIs(t, k.Public().VerifyPKCS1v15(t.Context(), numbered(2, 32), numbered(1, 128), crypto.SHA256), montgomery.ErrInvalid)
	_, err = k.SignPSS(t.Context(), numbered(1, 31), rsa.PSSOptions{Hash: crypto.SHA256})
	require.ErrorIs(t, err, ErrInput)
}
