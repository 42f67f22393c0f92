package gpuaes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"sync"

	"github.com/montgpu/montgpu/internal/aesgpu"
)

// BlockSize is the bytes in a block, and in the IV of CTR and CBC.
const BlockSize = aes.BlockSize

// Cipher is AES under one key. It is safe for concurrent use. Get one from [Engine.NewCipher].
type Cipher struct {
	engine *Engine
	// key is a function so that printing a Cipher cannot show it.
	key   func() []byte
	block cipher.Block
	gcm   func() (cipher.AEAD, error)
}

// NewCipher returns AES-128, AES-192 or AES-256, for a key of 16, 24 or 32 bytes.
// It keeps a copy of the key, and does not touch the device.
func (e *Engine) NewCipher(key []byte) (*Cipher, error) {
	if e == nil || e.turn == nil {
		return nil, errZeroEngine
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("%w: the key has %d bytes, and AES takes 16, 24 or 32", ErrInvalid, len(key))
	}
	key = bytes.Clone(key)
	return &Cipher{e, func() []byte { return key }, block, sync.OnceValues(func() (cipher.AEAD, error) { return cipher.NewGCM(block) })}, nil
}

// CTR XORs src with the key stream, from its byte number offset on, into dst.
// The first counter is iv, and all of its 128 bits count, wrapping to zero.
// CTR does not authenticate, and no counter may be used twice under a key.
func (c *Cipher) CTR(ctx context.Context, dst, src, iv []byte, offset uint64) error {
	if err := cmp.Or(c.check(), checkIV(iv), checkBuffers(dst, src)); err != nil {
		return err
	}
	return c.ctr(ctx, dst[:len(src)], src, aesgpu.ToWide(iv).Plus(offset/BlockSize), int(offset%BlockSize))
}

// ctr begins skip bytes into the block of the given counter.
func (c *Cipher) ctr(ctx context.Context, dst, src []byte, counter aesgpu.Wide, skip int) error {
	head := min(-skip&(BlockSize-1), len(src))
	tail := len(src) - (len(src)-head)%BlockSize
	job := aesgpu.Job{Mode: aesgpu.CTR, Dst: dst[head:tail], Src: src[head:tail], IV: counter.Plus(uint64(min(skip, 1)))}
	if err := c.run(ctx, job); err != nil {
		return err
	}
	c.partialCTR(dst[:head], src[:head], counter, skip)
	c.partialCTR(dst[tail:], src[tail:], job.IV.Plus(uint64(len(job.Src)/BlockSize)), 0)
	return nil
}

func (c *Cipher) partialCTR(dst, src []byte, counter aesgpu.Wide, skip int) {
	if len(src) == 0 {
		return
	}
	stream := counter.Block()
	c.block.Encrypt(stream[:], stream[:])
	for i, b := range src {
		dst[i] = b ^ stream[skip+i]
	}
}

// EncryptBlocks encrypts each block of src on its own. That is a part for other
// modes and is not safe as one: equal blocks stay equal.
func (c *Cipher) EncryptBlocks(ctx context.Context, dst, src []byte) error {
	return c.onBlocks(ctx, aesgpu.EncryptBlocks, dst, src, nil)
}

// DecryptBlocks undoes [Cipher.EncryptBlocks].
func (c *Cipher) DecryptBlocks(ctx context.Context, dst, src []byte) error {
	return c.onBlocks(ctx, aesgpu.DecryptBlocks, dst, src, nil)
}

// DecryptCBC decrypts whole blocks. It neither removes padding nor authenticates.
// To go on with a message, pass the last ciphertext block as the next iv.
func (c *Cipher) DecryptCBC(ctx context.Context, dst, src, iv []byte) error {
	if err := checkIV(iv); err != nil {
		return err
	}
	return c.onBlocks(ctx, aesgpu.DecryptCBC, dst, src, iv)
}

// EncryptCBC encrypts whole blocks, and adds no padding. Each block needs the one
// before, so it runs on one core of the CPU whatever the back end.
func (c *Cipher) EncryptCBC(ctx context.Context, dst, src, iv []byte) error {
	if err := cmp.Or(c.check(), checkIV(iv), checkWhole(src), checkBuffers(dst, src)); err != nil {
		return err
	}
	return c.engine.do(ctx, call{src: src, onCPU: func() error {
		chain := cipher.NewCBCEncrypter(c.block, iv)
		for i := 0; i < len(src) && ctx.Err() == nil; i += aesgpu.HostPiece {
			chain.CryptBlocks(dst[i:], src[i:min(i+aesgpu.HostPiece, len(src))])
		}
		return ctx.Err()
	}})
}

func (c *Cipher) onBlocks(ctx context.Context, mode aesgpu.Mode, dst, src, iv []byte) error {
	if err := cmp.Or(c.check(), checkWhole(src), checkBuffers(dst, src)); err != nil {
		return err
	}
	return c.run(ctx, aesgpu.Job{Mode: mode, Dst: dst[:len(src)], Src: src, IV: aesgpu.ToWide(iv)})
}

func (c *Cipher) run(ctx context.Context, job aesgpu.Job) error {
	return c.engine.do(ctx, call{
		mode: job.Mode, dst: job.Dst, src: job.Src,
		onGPU: func(gpu *aesgpu.GPU) error { return c.runOn(ctx, gpu, job) },
		onCPU: func() error { return job.RunOnHost(ctx, c.block) },
	})
}

// runOn does a job on the GPU. If that fails while overwriting the input, it puts
// the input back for the CPU to start again, or says that it cannot.
func (c *Cipher) runOn(ctx context.Context, gpu *aesgpu.GPU, job aesgpu.Job) error {
	if len(job.Src) == 0 {
		return nil
	}
	job.Key = c.key()
	done, err := gpu.Run(ctx, &job)
	if err == nil || ctx.Err() != nil || c.engine.forcesGPU() || !aesgpu.Overlap(job.Dst, job.Src) {
		return err
	}
	if gpu.IsPinned(job.Dst) {
		return fmt.Errorf("%w: %w", errInputLost, err)
	}
	written, iv := job.Dst[:done], job.IV.Block()
	job.Dst, job.Src = written, written
	switch job.Mode {
	case aesgpu.DecryptCBC:
		cipher.NewCBCEncrypter(c.block, iv[:]).CryptBlocks(written, written)
		return err
	case aesgpu.EncryptBlocks:
		job.Mode = aesgpu.DecryptBlocks
	case aesgpu.DecryptBlocks:
		job.Mode = aesgpu.EncryptBlocks
	}
	return cmp.Or(job.RunOnHost(ctx, c.block), err)
}

func (c *Cipher) check() error {
	if c == nil || c.engine == nil {
		return errZeroCipher
	}
	return nil
}

func checkIV(iv []byte) error {
	if len(iv) != BlockSize {
		return fmt.Errorf("%w: the IV has %d bytes, and must have %d", ErrInvalid, len(iv), BlockSize)
	}
	return nil
}

func checkWhole(src []byte) error {
	if len(src)%BlockSize != 0 {
		return fmt.Errorf("%w: the input has %d bytes, which is not a multiple of %d", ErrInvalid, len(src), BlockSize)
	}
	return nil
}

func checkBuffers(dst, src []byte) error {
	switch {
	case len(dst) < len(src):
		return fmt.Errorf("%w: the output has %d bytes, and the input %d", ErrInvalid, len(dst), len(src))
	case aesgpu.Overlap(dst[:len(src)], src) && &dst[0] != &src[0]:
		return errPartialOverlap
	}
	return nil
}
