package scheme

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// drawnAtOnce is how many random bytes a core draws at a time.
const drawnAtOnce = 16 << 10

// wiped holds buffers that are all zero. One core takes longer to clear a new one than all take to fill it.
var wiped memory.Spares[[]byte]

// WithSecrets lends `use` zeros for secrets to overwrite, and then wipes them.
func WithSecrets(count, width int, use func(montgomery.Packed) error) error {
	buffer := wiped.Get()
	defer wiped.Put(buffer)
	if len(*buffer) < count*width {
		larger, err := memory.Make[byte](count * width)
		if err != nil {
			return err
		}
		*buffer = larger
	}
	secrets := (*buffer)[:count*width]
	defer memory.Wipe(secrets)
	return use(montgomery.Packed{Data: secrets, Width: width})
}

// ReadRandom fills dst. Only the system's source is known to be safe for all cores at once.
func ReadRandom(ctx context.Context, random io.Reader, dst []byte) error {
	if random == nil || random == rand.Reader {
		return parallel.For(ctx, len(dst), drawnAtOnce, func(lo, hi int) { rand.Read(dst[lo:hi]) })
	}
	if _, err := io.ReadFull(random, dst); err != nil {
		return fmt.Errorf("reading randomness: %w", err)
	}
	return ctx.Err()
}
