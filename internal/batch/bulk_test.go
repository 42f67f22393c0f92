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
	for width := 1; width <= 136; width++ {
		in := batch.Column{Data: make([]byte, count*width), Width: width}
		_, _ = source.Read(in.Data)
		out := batch.Column{Data: make([]byte, count*width), Width: width}
		g := &batch.Group{Job: &batch.Job{Out: out}, Items: []int{0, 2, 3, 4}}

		slots := make([]byte, 4*width)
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
