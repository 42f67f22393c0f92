package gpuaes

import (
	"cmp"
	"context"
	"crypto/cipher"

	"github.com/montgpu/montgpu/internal/aesgpu"
)

// NewCTR returns [Cipher.CTR] as a stream. The interface has no errors, so its
// XORKeyStream panics with the error that CTR would return.
func (c *Cipher) NewCTR(iv []byte) (cipher.Stream, error) {
	if err := cmp.Or(c.check(), checkIV(iv)); err != nil {
		return nil, err
	}
	return &stream{cipher: c, iv: aesgpu.ToWide(iv).Block()}, nil
}

type stream struct {
	cipher *Cipher
	iv     [BlockSize]byte
	offset uint64
}

func (s *stream) XORKeyStream(dst, src []byte) {
	if err := s.cipher.CTR(context.Background(), dst, src, s.iv[:], s.offset); err != nil {
		panic(err)
	}
	s.offset += uint64(len(src))
}

// NewGCM returns [Cipher.Seal] and [Cipher.Open] as an AEAD. The interface's Seal
// has no errors, so it panics with the one that it would return.
func (c *Cipher) NewGCM() cipher.AEAD { return aead{c} }

type aead struct{ cipher *Cipher }

func (aead) NonceSize() int { return NonceSize }
func (aead) Overhead() int  { return TagSize }

func (a aead) Seal(dst, nonce, plaintext, additionalData []byte) []byte {
	sealed, err := a.cipher.Seal(context.Background(), dst, nonce, plaintext, additionalData)
	if err != nil {
		panic(err)
	}
	return sealed
}

func (a aead) Open(dst, nonce, ciphertext, additionalData []byte) ([]byte, error) {
	return a.cipher.Open(context.Background(), dst, nonce, ciphertext, additionalData)
}
