package gpuaes

import (
	"context"
	"fmt"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/aesgpu"
)

// CTROnDevice is [Cipher.CTR] on n bytes that are already on the GPU, so that
// nothing crosses the bus. It needs the [CUDA] back end.
//
// The addresses belong to the device's primary context, as do those from package
// cuda and from CUDA's runtime. They, n and offset must be multiples of
// [BlockSize]. Work that writes src must have ended; dst is complete on return.
// The addresses cannot be checked, and a bad one loses the context.
func (c *Cipher) CTROnDevice(ctx context.Context, dst, src cuda.Ptr, n int, iv []byte, offset uint64) error {
	if err := c.check(); err != nil {
		return err
	}
	e := c.engine
	switch {
	case e.config.Backend != CUDA:
		return fmt.Errorf("%w: device addresses need the cuda back end, and this is %v", ErrInvalid, e.config.Backend)
	case n < 0 || (uint64(dst|src)|uint64(n)|offset)%BlockSize != 0:
		return fmt.Errorf("%w: the addresses, the length and the offset must be whole blocks of %d bytes", ErrInvalid, BlockSize)
	case n > 0 && (dst == 0 || src == 0):
		return fmt.Errorf("%w: a device address is zero", ErrInvalid)
	case dst != src && max(dst, src)-min(dst, src) < cuda.Ptr(n):
		return errPartialOverlap
	}
	if err := checkIV(iv); err != nil {
		return err
	}
	job := &aesgpu.Job{Mode: aesgpu.CTR, Key: c.key(), IV: aesgpu.ToWide(iv).Plus(offset / BlockSize)}
	return e.do(ctx, call{onGPU: func(gpu *aesgpu.GPU) error {
		err := gpu.RunResident(job, aesgpu.Memory(dst), aesgpu.Memory(src), n)
		if err == nil {
			e.gpuBytes.Add(int64(n))
		}
		return err
	}})
}
