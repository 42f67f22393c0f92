package memory

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
)

func TestCheck(t *testing.T) {
	require.NoError(t, Check(0))
	require.NoError(t, Check(16<<20))
	require.ErrorIs(t, Check(math.MaxInt64), device.ErrOutOfMemory)
	_, err := Make[[64]byte](math.MaxInt)
	require.ErrorIs(t, err, device.ErrOutOfMemory)
	require.Greater(t, Room(), int64(16<<20))
}

func TestMemoryOutsideTheHeapStartsCollections(t *testing.T) {
	for range 20 {
		Hold(leastGoal / 2)
		runtime.AddCleanup(new([64]byte), Drop, leastGoal/2)
		require.LessOrEqual(t, outside.held.Load(), int64(2*leastGoal))
	}
}
