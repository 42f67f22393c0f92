package paillier

import (
	"context"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// bytesAtOnce is how much of a buffer a core fills or wipes at a time.
const bytesAtOnce = 256 << 10

func newPacked(count, width int) montgomery.Packed {
	return montgomery.Packed{Data: make([]byte, count*width), Width: width}
}

// wiped holds buffers that are all zero. One core takes longer to clear a new one than all take to fill it.
var wiped memory.Spares[[]byte]

// borrowSecret returns zeros for secrets to overwrite, and the function that wipes them and gives them back.
func borrowSecret(count, width int) (p montgomery.Packed, wipe func()) {
	buffer := wiped.Get()
	if len(*buffer) < count*width {
		*buffer = make([]byte, count*width)
	}
	p = montgomery.Packed{Data: (*buffer)[:count*width], Width: width}
	return p, func() {
		_ = parallel.For(context.Background(), len(p.Data), bytesAtOnce, func(lo, hi int) { clear(p.Data[lo:hi]) })
		wiped.Put(buffer)
	}
}
