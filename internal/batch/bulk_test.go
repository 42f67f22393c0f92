package batch_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
)

func TestBulkCopiesAreRightOrDoNothing(t *testing.T) {
	const count = 6
	source := rand.NewChaCha8([32]byte{})
	for trial := range 4 * 136 {
		// A large group's stores skip the cache, if they are aligned.
		width, groupCount, misaligned := 1+trial/4, trial%2<<20, trial/2%2
		in := batch.Column{Data: make([]byte, count*width), Width: width}
		_, _ = source.Read(in.Data)
		out := batch.Column{Data: make([]byte, 4096)[misaligned:][:count*width], Width: width}
		g := &batch.Group{Shape: batch.Shape{Count: groupCount}, Job: &batch.Job{Out: out}, Items: []int{0, 2, 3, 4}}

		slots := make([]byte, 4096)[misaligned:][:4*width]
		assert.False(t, g.LoadAll(slots, &in, 0, 4), "the items are not consecutive")
		assert.False(t, g.LoadAll(slots, &in, 1, 4), "the slots are wider than the numbers")
		want := make([]byte, len(slots))
		if g.LoadAll(slots[:3*width], &in, 1, 4) {
			copy(want, in.Data[2*width:5*width])
			for number := range slices.Chunk(want, width) {
				slices.Reverse(number)
			}
		}
		require.Equal(t, want, slots, "width %d", width)

		want = make([]byte, len(out.Data))
		if g.StoreAll(slots[:3*width], 1, 4) {
			copy(want[2*width:5*width], in.Data[2*width:])
		}
		require.Equal(t, want, out.Data, "width %d", width)
	}
}
