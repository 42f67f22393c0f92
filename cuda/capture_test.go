package cuda

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/need"
)

// The capture is begun in the default, global mode, as PyTorch begins it.
func TestCallsLeaveAnotherThreadsCaptureAlone(t *testing.T) {
	devices, err := Devices()
	need.Or(t, "gpu", err)
	gpu, err := devices[0].Open()
	require.NoError(t, err)
	defer gpu.Close()
	captured, err := gpu.NewStream(false)
	require.NoError(t, err)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const global = 0
	require.NoError(t, gpu.do("cuStreamBeginCapture_v2", uintptr(captured), global))

	done := make(chan error)
	go func() {
		stream, err1 := gpu.NewStream(false)
		memory, err2 := gpu.Alloc(256)
		done <- errors.Join(err1, err2, gpu.Zero(stream, memory, 256), gpu.Synchronize(stream), gpu.Free(memory), gpu.DestroyStream(stream))
	}()
	assert.NoError(t, <-done)

	mode, err := exchange("cuThreadExchangeStreamCaptureMode", global)
	require.NoError(t, err)
	assert.EqualValues(t, global, mode, "a call restores its thread's mode")
	require.NoError(t, withBuffer(8, func(graph []byte) error { return gpu.do("cuStreamEndCapture", uintptr(captured), address(graph)) }))
}
