package paillier

import (
	"context"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// bytesAtOnce is how much of a buffer a core fills or wipes at a time.
const bytesAtOnce = 256 << 10

func newPacked(count, width int) (montgomery.Packed, error) {
	data, err := memory.Make[byte](count * width)
	return montgomery.Packed{Data: data, Width: width}, err
}

// smallPacked is newPacked for a count that no caller chooses.
func smallPacked(count, width int) montgomery.Packed {
	return montgomery.Packed{Data: make([]byte, count*width), Width: width}
}

// wiped holds buffers that are all zero. One core takes longer to clear a new one than all take to fill it.
var wiped memory.Spares[[]byte]

// withSecrets lends `use` zeros for secrets to overwrite, and then wipes them.
func withSecrets(count, width int, use func(montgomery.Packed) error) error {
	buffer := wiped.Get()
	defer wiped.Put(buffer)
	if len(*buffer) < count*width {
		larger, err := newPacked(count, width)
		if err != nil {
			return err
		}
		*buffer = larger.Data
	}
	secrets := (*buffer)[:count*width]
	defer wipe(secrets)
	return use(montgomery.Packed{Data: secrets, Width: width})
}

func wipe(secrets []byte) {
	_ = parallel.For(context.Background(), len(secrets), bytesAtOnce, func(lo, hi int) { clear(secrets[lo:hi]) })
}
