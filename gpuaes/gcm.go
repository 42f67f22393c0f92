package gpuaes

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/montgpu/montgpu/internal/aesgpu"
)

// The sizes of GCM, in bytes.
const (
	NonceSize = 12
	TagSize   = 16
)

// maxPlaintext keeps the last 32 bits of the counter from wrapping, so that GCM's
// counter and CTR's are the same.
const maxPlaintext = (1<<32 - 2) * BlockSize

// hostHashLimit is the most additional data that is not worth a launch.
const hostHashLimit = 4 << 10

// Seal encrypts with GCM, and appends the ciphertext and then the tag to dst.
// To work in place, pass plaintext[:0] with room for [TagSize] more bytes.
// A nonce must never be used twice under a key.
//
// On the CPU, GCM runs on one core and cannot be cancelled once it has begun.
func (c *Cipher) Seal(ctx context.Context, dst, nonce, plaintext, additionalData []byte) ([]byte, error) {
	if err := cmp.Or(c.check(), checkNonce(nonce)); err != nil {
		return nil, err
	}
	if uint64(len(plaintext)) > maxPlaintext {
		return nil, fmt.Errorf("%w: the plaintext has %d bytes, and GCM takes %d", ErrInvalid, len(plaintext), uint64(maxPlaintext))
	}
	whole, out, err := extend(dst, len(plaintext)+TagSize, plaintext, additionalData)
	if err != nil {
		return nil, err
	}
	nonce = slices.Clone(nonce) // it may lie in out
	err = c.engine.do(ctx, call{
		mode: aesgpu.Seal, dst: out, src: plaintext,
		onGPU: func(gpu *aesgpu.GPU) error {
			tag, err := c.gcmOn(ctx, gpu, aesgpu.Seal, out[:len(plaintext)], nonce, plaintext, additionalData)
			copy(out[len(plaintext):], tag)
			return err
		},
		onCPU: func() error {
			gcm, err := c.gcm()
			if err == nil {
				gcm.Seal(out[:0], nonce, plaintext, additionalData)
			}
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	return whole, nil
}

// Open checks and decrypts what [Cipher.Seal] made, and appends the plaintext to
// dst. To work in place, pass ciphertext[:0].
//
// If the tag is wrong the error is [ErrAuthentication]. On any error, all that
// was written to dst has been cleared.
func (c *Cipher) Open(ctx context.Context, dst, nonce, ciphertext, additionalData []byte) ([]byte, error) {
	if err := cmp.Or(c.check(), checkNonce(nonce)); err != nil {
		return nil, err
	}
	n := len(ciphertext) - TagSize
	if n < 0 || uint64(n) > maxPlaintext {
		return nil, fmt.Errorf("%w: no GCM message has %d bytes", ErrAuthentication, len(ciphertext))
	}
	whole, out, err := extend(dst, n, ciphertext, additionalData)
	if err = cmp.Or(err, c.engine.check(ctx)); err != nil {
		return nil, err
	}
	nonce = slices.Clone(nonce) // it may lie in out
	authentic := false
	err = c.engine.do(ctx, call{
		mode: aesgpu.Open, dst: out, src: ciphertext[:n],
		onGPU: func(gpu *aesgpu.GPU) error {
			tag, err := c.gcmOn(ctx, gpu, aesgpu.Open, out, nonce, ciphertext[:n], additionalData)
			authentic = subtle.ConstantTimeCompare(tag, ciphertext[n:]) == 1
			return err
		},
		onCPU: func() error {
			gcm, err := c.gcm()
			if err == nil {
				_, mismatch := gcm.Open(out[:0], nonce, ciphertext, additionalData)
				authentic = mismatch == nil
			}
			return err
		},
	})
	if err != nil || !authentic {
		clear(out)
		return nil, cmp.Or(err, ErrAuthentication)
	}
	return whole, nil
}

// gcmOn runs the cipher from src to dst and returns the tag (SP 800-38D, section 7).
func (c *Cipher) gcmOn(ctx context.Context, gpu *aesgpu.GPU, mode aesgpu.Mode, dst, nonce, src, additionalData []byte) ([]byte, error) {
	var h [BlockSize]byte
	c.block.Encrypt(h[:], h[:])
	hash := &aesgpu.Hash{Key: aesgpu.ToWide(h[:])}

	hashed := 0
	if len(additionalData) > hostHashLimit {
		hashed = len(additionalData) / BlockSize * BlockSize
		if err := c.runOn(ctx, gpu, aesgpu.Job{Mode: aesgpu.HashOnly, Src: additionalData[:hashed], Hash: hash}); err != nil {
			return nil, err
		}
	}
	hash.Add(additionalData[hashed:])

	first, tail := aesgpu.ToWide(nonce).Plus(1), len(src)/BlockSize*BlockSize
	if err := c.runOn(ctx, gpu, aesgpu.Job{Mode: mode, Dst: dst[:tail], Src: src[:tail], IV: first.Plus(1), Hash: hash}); err != nil {
		return nil, err
	}
	if mode == aesgpu.Open {
		hash.Add(src[tail:])
	}
	c.partialCTR(dst[tail:], src[tail:], first.Plus(uint64(1+tail/BlockSize)), 0)
	if mode == aesgpu.Seal {
		hash.Add(dst[tail:])
	}

	lengths := binary.BigEndian.AppendUint64(nil, 8*uint64(len(additionalData)))
	hash.Add(binary.BigEndian.AppendUint64(lengths, 8*uint64(len(src))))
	tag := hash.Sum.Block()
	c.partialCTR(tag[:], tag[:], first, 0)
	return tag[:], nil
}

func checkNonce(nonce []byte) error {
	if len(nonce) != NonceSize {
		return fmt.Errorf("%w: the nonce has %d bytes, and must have %d", ErrInvalid, len(nonce), NonceSize)
	}
	return nil
}

// extend returns dst with n more bytes, and those bytes.
func extend(dst []byte, n int, input, additionalData []byte) (whole, out []byte, err error) {
	whole = slices.Grow(dst, n)[:len(dst)+n]
	out = whole[len(dst):]
	switch {
	case aesgpu.Overlap(out, input) && &out[0] != &input[0]:
		err = errPartialOverlap
	case aesgpu.Overlap(out, additionalData):
		err = fmt.Errorf("%w: the output and the additional data overlap", ErrInvalid)
	}
	return whole, out, err
}
