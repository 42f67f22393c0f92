package aesgpu

import (
	"context"
	"crypto/cipher"

	"github.com/montgpu/montgpu/internal/parallel"
	kernels "github.com/montgpu/montgpu/kernels/aes"
)

// Mode says what is done to the blocks of a job.
type Mode int

// The modes.
const (
	CTR Mode = iota
	EncryptBlocks
	DecryptBlocks
	DecryptCBC
	Seal     // CTR, and the output is hashed
	Open     // CTR, and the input is hashed
	HashOnly // the input is hashed, and there is no output
	PlainCTR // CTR by the baseline kernel
)

func (m Mode) hashes() bool { return m == Seal || m == Open || m == HashOnly }

func (m Mode) kernel() kernels.Kernel {
	return [...]kernels.Kernel{
		CTR: kernels.CTR, Seal: kernels.CTR, Open: kernels.CTR, PlainCTR: kernels.PlainCTR,
		EncryptBlocks: kernels.EncryptBlocks, DecryptBlocks: kernels.DecryptBlocks, DecryptCBC: kernels.DecryptCBC,
	}[m]
}

// Job is one pass over whole blocks.
type Job struct {
	Mode Mode
	// Key has 16, 24 or 32 bytes.
	Key []byte
	// Dst is as long as Src, and is either the same memory or apart from it.
	Dst, Src []byte
	// IV is the first counter, or the ciphertext block before Src.
	IV Wide
	// Hash is continued by the modes that hash.
	Hash *Hash
}

// ivs returns the IV for each piece of the given size. It must be called before
// anything is written, since CBC takes them from Src.
func (j *Job) ivs(piece int) []Wide {
	ivs := make([]Wide, (len(j.Src)+piece-1)/piece)
	for i := range ivs {
		if j.Mode == DecryptCBC && i > 0 {
			ivs[i] = ToWide(j.Src[i*piece-BlockSize:])
		} else {
			ivs[i] = j.IV.Plus(uint64(i * piece / BlockSize))
		}
	}
	return ivs
}

// HostPiece is the bytes that one core takes at a time.
const HostPiece = 256 << 10

// RunOnHost does the job's cipher, but not its hash, with block on every core.
// In a CTR mode the length need not be whole blocks.
func (j *Job) RunOnHost(ctx context.Context, block cipher.Block) error {
	ivs := j.ivs(HostPiece)
	piece := func(lo, hi int) {
		dst, src, iv := j.Dst[lo:hi], j.Src[lo:hi], ivs[lo/HostPiece].Block()
		switch j.Mode {
		case EncryptBlocks:
			for i := 0; i < len(src); i += BlockSize {
				block.Encrypt(dst[i:], src[i:])
			}
		case DecryptBlocks:
			for i := 0; i < len(src); i += BlockSize {
				block.Decrypt(dst[i:], src[i:])
			}
		case DecryptCBC:
			cipher.NewCBCDecrypter(block, iv[:]).CryptBlocks(dst, src)
		case CTR, PlainCTR, Seal, Open:
			cipher.NewCTR(block, iv[:]).XORKeyStream(dst, src)
		}
	}
	return parallel.For(ctx, len(j.Src), HostPiece, piece)
}
