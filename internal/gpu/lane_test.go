package gpu

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

func TestLanesGrowTogetherWithinTheirRoom(t *testing.T) {
	const mib = 1 << 20
	c := openFirst(t, emulator.New(t, emulator.Hopper())).cards[0]
	require.NoError(t, c.start())
	lent := func(need, room int) *lane {
		l, err := c.bulk.borrow(t.Context())
		require.NoError(t, err)
		require.NoError(t, l.awaitBuffers(nil, need, need/8, room))
		return l
	}
	lanes := []*lane{lent(16*mib, 64*mib), lent(mib, 64*mib), lent(mib, 12*mib)}
	for i, want := range []buffers{{16 * mib, 2 * mib}, {16 * mib, 2 * mib}, {12 * mib, 2 * mib}} {
		assert.Equal(t, want, buffers{lanes[i].memorySize, len(lanes[i].staging)})
		c.bulk.giveBack(lanes[i])
	}

	require.NoError(t, c.bulk.release())
	l := lent(mib, 64*mib)
	defer c.bulk.giveBack(l)
	assert.Equal(t, minDeviceBuffer, l.memorySize)
}
