package gpuaes

import (
	"fmt"
	"sync"

	"github.com/montgpu/montgpu/internal/memory"
)

// Buffer is memory that the device copies from and to directly. Other memory
// goes through a further copy each way. It is not garbage collected: close it.
type Buffer struct {
	bytes []byte
	free  func() error
	once  sync.Once
}

// NewBuffer returns n zero bytes of pinned memory, or of ordinary memory if the
// engine has no device. Pinning is slow, so keep a buffer and reuse it. Under
// [Auto] this starts the GPU, if there is one. A size for which the system has no
// memory fails with [ErrInvalid].
func (e *Engine) NewBuffer(n int) (*Buffer, error) {
	if n < 0 {
		return nil, fmt.Errorf("%w: a buffer of %d bytes", ErrInvalid, n)
	}
	if e == nil || e.turn == nil {
		return nil, errZeroEngine
	}
	e.turn <- struct{}{}
	defer e.endTurn()
	if e.closed.Load() {
		return nil, ErrClosed
	}
	gpu := e.started() // first, since a driver takes memory too
	if memory.Check(int64(n)) != nil {
		return nil, fmt.Errorf("%w: there is not enough memory for a buffer of %d bytes", ErrInvalid, n)
	}
	if gpu != nil && n > 0 {
		bytes, free, err := gpu.AllocPinned(n)
		if err != nil {
			return nil, err
		}
		return &Buffer{bytes: bytes, free: free}, nil
	}
	bytes := make([]byte, n)
	return &Buffer{bytes: bytes, free: func() error {
		clear(bytes)
		return nil
	}}, nil
}

// Bytes returns the memory. Any slice of it is pinned too.
func (b *Buffer) Bytes() []byte { return b.bytes }

// Close wipes and frees the memory. Using a slice of it afterwards may crash the
// program. Closing again does nothing.
func (b *Buffer) Close() (err error) {
	if b.free != nil {
		b.once.Do(func() { b.bytes, err = nil, b.free() })
	}
	return err
}
