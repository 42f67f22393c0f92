package memory

import (
	"context"

	"github.com/montgpu/montgpu/internal/parallel"
)

// wipedAtOnce is what a core clears in about the time that another takes to wake.
const wipedAtOnce = 512 << 10

// Wipe overwrites secrets with zeros, on all cores if they are long.
func Wipe(secrets []byte) {
	if len(secrets) <= wipedAtOnce { // which allocates nothing
		clear(secrets)
		return
	}
	_ = parallel.For(context.Background(), len(secrets), wipedAtOnce, func(lo, hi int) { clear(secrets[lo:hi]) })
}
