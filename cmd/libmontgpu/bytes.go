package main

// #include "exports.h"
import "C"

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"unsafe"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// bytesAtOnce is how much a core copies or wipes at a time.
const bytesAtOnce = 4 << 20

// lentBytes are Go's, and C may read them until they are closed.
type lentBytes struct {
	data   []byte
	pinner runtime.Pinner
}

// lend takes what a function returned, and passes its error on.
func lend(data []byte, err error) (io.Closer, error) {
	if err != nil {
		return nil, err
	}
	b := &lentBytes{data: data}
	b.pinner.Pin(unsafe.SliceData(data))
	return b, nil
}

func (b *lentBytes) Close() error {
	defer b.pinner.Unpin()
	return parallel.For(context.Background(), len(b.data), bytesAtOnce, func(lo, hi int) { clear(b.data[lo:hi]) })
}

//export montgpu_view
func montgpu_view(call C.montgpu_call, bytes C.montgpu_bytes, data **C.const_byte, size *C.size_t) C.montgpu_status {
	return use(call, bytes, func(_ context.Context, b *lentBytes) error {
		if data == nil || size == nil {
			return errNoResult
		}
		show(data, b.data)
		*size = C.size_t(len(b.data))
		return nil
	})
}

//export montgpu_copy
func montgpu_copy(call C.montgpu_call, bytes C.montgpu_bytes, data address, size C.size_t) C.montgpu_status {
	return use(call, bytes, func(ctx context.Context, b *lentBytes) error {
		dst, err := view[byte]("data", data, size)
		if err != nil {
			return err
		}
		if len(dst) != len(b.data) {
			return fmt.Errorf("%w: there is room for %d bytes, and not for %d", montgomery.ErrInvalid, len(dst), len(b.data))
		}
		return parallel.For(ctx, len(dst), bytesAtOnce, func(lo, hi int) { copy(dst[lo:hi], b.data[lo:hi]) })
	})
}
