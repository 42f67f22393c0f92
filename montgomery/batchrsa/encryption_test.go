package batchrsa

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

// awkwardMessages look like padding, or are as short and as long as can be.
func awkwardMessages(longest int) [][]byte {
	return [][]byte{{}, {0}, {0, 0, 1, 0}, {1}, make([]byte, longest), randomBytes(seeded(2), longest)}
}

func TestOAEPAgreesWithCryptoRSA(t *testing.T) {
	key := seededKey(3, 600, 577)
	k := prepare(t, key)
	for _, opts := range []rsa.OAEPOptions{
		{Hash: crypto.SHA1},
		{Hash: crypto.SHA256, Label: []byte("orders")},
		{Hash: crypto.SHA256, MGFHash: crypto.SHA1},
		{Hash: crypto.SHA512},
		{Hash: crypto.SHA3_256, MGFHash: crypto.SHA384},
	} {
		longest := key.Size() - 2*opts.Hash.Size() - 2
		messages := awkwardMessages(longest)
		ours, err := k.Public().EncryptOAEP(t.Context(), append(messages, make([]byte, longest+1)), opts)
		require.Equal(t, map[int]error{len(messages): rsa.ErrMessageTooLong}, failures(t, err))
		theirs := make([][]byte, len(messages))
		for i, message := range messages {
			got, err := key.Decrypt(nil, ours[i], &opts)
			require.NoError(t, err)
			require.Equal(t, message, got)
			theirs[i], err = rsa.EncryptOAEPWithOptions(rand.Reader, &key.PublicKey, message, &opts)
			require.NoError(t, err)
		}
		got, err := k.DecryptOAEP(t.Context(), theirs, opts)
		require.NoError(t, err)
		require.Equal(t, messages, got)
	}
}

func TestEncryptionIsRandomised(t *testing.T) {
	public, twice := prepare(t, key1024()).Public(), [][]byte{{1}, {1}}
	c, err := public.EncryptOAEP(t.Context(), twice, oaepSHA256)
	require.NoError(t, err)
	require.NotEqual(t, c[0], c[1])
	c, err = public.EncryptPKCS1v15(t.Context(), twice)
	require.NoError(t, err)
	require.NotEqual(t, c[0], c[1])
}

func TestBadOAEPCiphertextsFailAloneAndAlike(t *testing.T) {
	key := key1024()
	k := prepare(t, key)
	padding, err := k.public.oaep(oaepSHA256)
	require.NoError(t, err)
	// encrypt pads "hi", and lets change spoil the block before it is masked.
	encrypt := func(change func(block []byte)) []byte {
		block := make([]byte, key.Size())
		seed, data := padding.parts(block)
		copy(data, padding.labelHash)
		copy(block[len(block)-3:], "\x01hi")
		change(block)
		newMasker(crypto.SHA256).mask(data, seed)
		newMasker(crypto.SHA256).mask(seed, data)
		return encryptRaw(key, block)
	}
	good := encrypt(func([]byte) {})
	ciphertexts := [][]byte{
		good,
		encrypt(func(b []byte) { b[0] = 1 }),
		encrypt(func(b []byte) { b[33] ^= 1 }),
		encrypt(func(b []byte) { b[64] ^= 1 }),
		encrypt(func(b []byte) { b[65] = 2 }),
		encrypt(func(b []byte) { b[125] = 3 }),
		encrypt(func(b []byte) { clear(b[125:]) }),
		nil, good[1:], append([]byte{0}, good...), key.N.Bytes(), bytes.Repeat([]byte{0xff}, key.Size()),
	}
	got, err := k.DecryptOAEP(t.Context(), ciphertexts, oaepSHA256)
	failed := failures(t, err)
	require.Equal(t, "hi", string(got[0]))
	for i := 1; i < len(ciphertexts); i++ {
		require.Nil(t, got[i], "item %d", i)
		require.Same(t, rsa.ErrDecryption, failed[i], "item %d", i)
	}
}

func TestCiphertextMayLoseItsLeadingZero(t *testing.T) {
	key := seededKey(3, 512, 513)
	k := prepare(t, key)
	ciphertexts, err := k.Public().EncryptOAEP(t.Context(), slices.Repeat([][]byte{[]byte("hi")}, 100), oaepSHA256)
	require.NoError(t, err)
	at := slices.IndexFunc(ciphertexts, func(c []byte) bool { return c[0] == 0 })
	got, err := k.DecryptOAEP(t.Context(), [][]byte{ciphertexts[at][1:]}, oaepSHA256)
	require.NoError(t, err)
	require.Equal(t, "hi", string(got[0]))
}

func TestPKCS1v15EncryptionAgreesWithCryptoRSA(t *testing.T) {
	key := key1024()
	k := prepare(t, key)
	messages := awkwardMessages(key.Size() - 11)
	ours, err := k.Public().EncryptPKCS1v15(t.Context(), append(messages, make([]byte, key.Size()-10)))
	require.Equal(t, map[int]error{len(messages): rsa.ErrMessageTooLong}, failures(t, err))
	theirs := make([][]byte, len(messages))
	for i, message := range messages {
		got, err := key.Decrypt(nil, ours[i], nil)
		require.NoError(t, err)
		require.Equal(t, message, got)
		theirs[i], err = rsa.EncryptPKCS1v15(rand.Reader, &key.PublicKey, message) //nolint:staticcheck // It is the oracle.
		require.NoError(t, err)
	}
	got, err := k.DecryptPKCS1v15(t.Context(), theirs)
	require.NoError(t, err)
	require.Equal(t, messages, got)
}

func TestBadPKCS1v15Padding(t *testing.T) {
	key, session := key1024(), bytes.Repeat([]byte{7}, 16)
	k := prepare(t, key)
	encrypt := func(at int, value byte) []byte {
		block := slices.Concat([]byte{0, 2}, bytes.Repeat([]byte{9}, 109), []byte{0}, session)
		block[at] = value
		return encryptRaw(key, block)
	}
	// Item 1 is well padded, with the shortest filling, but holds too long a key.
	ciphertexts := [][]byte{encrypt(0, 0), encrypt(10, 0), encrypt(9, 0), encrypt(0, 1), encrypt(1, 1), encrypt(111, 9), key.N.Bytes()}

	got, err := k.DecryptPKCS1v15(t.Context(), ciphertexts)
	opaque := rsa.ErrDecryption
	require.Equal(t, map[int]error{2: opaque, 3: opaque, 4: opaque, 5: opaque, 6: opaque}, failures(t, err))
	require.Equal(t, session, got[0])
	require.Len(t, got[1], 117)

	got, err = k.DecryptPKCS1v15SessionKeys(t.Context(), ciphertexts, len(session))
	require.Equal(t, map[int]error{6: opaque}, failures(t, err))
	require.Equal(t, session, got[0])
	for i := 1; i < 6; i++ {
		require.Len(t, got[i], len(session))
		require.NotContains(t, got[:i], got[i])
	}
}

func TestBadEncryptionOptions(t *testing.T) {
	k := prepare(t, key1024())
	for _, opts := range []rsa.OAEPOptions{{}, {Hash: 99}, {Hash: crypto.SHA256, MGFHash: crypto.MD4}, {Hash: crypto.SHA512}} {
		_, err := k.DecryptOAEP(t.Context(), nil, opts)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
		_, err = k.Public().EncryptOAEP(t.Context(), nil, opts)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
	}
	for _, length := range []int{-1, 0, 118} {
		_, err := k.DecryptPKCS1v15SessionKeys(t.Context(), nil, length)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
	}
}
