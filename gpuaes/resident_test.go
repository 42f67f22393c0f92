package gpuaes

import (
	"bytes"
	"crypto/cipher"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

func TestCTROnDevice(t *testing.T) {
	t.Parallel()
	t.Run("emulator", func(t *testing.T) { testCTROnDevice(t, emulator.New(t, emulator.Hopper()), 64<<10) })
	t.Run("gpu", func(t *testing.T) {
		// With the first size, groups go round their loop more than once.
		for _, n := range cases(128<<20, 64<<10) {
			testCTROnDevice(t, device.CUDA{}, n)
		}
	})
}

func testCTROnDevice(t *testing.T, driver device.Driver, n int) {
	c, block := newCipher(t, openEngine(t, Config{Backend: CUDA}, driver, testChunk, "gpu"), random(0, 16))
	gpus, err := driver.Devices()
	require.NoError(t, err)
	gpu, err := driver.Open(gpus[0])
	require.NoError(t, err)
	stream, streamErr := gpu.NewStream(false)
	data, dataErr := gpu.Alloc(n)
	host, hostErr := gpu.AllocPinned(n)
	require.NoError(t, errors.Join(streamErr, dataErr, hostErr))
	defer func() {
		assert.NoError(t, errors.Join(gpu.FreePinned(host), gpu.Free(data), gpu.DestroyStream(stream), gpu.Close()))
	}()

	want := random(1, n)
	copy(host, want)
	cipher.NewCTR(block, testIV).XORKeyStream(want, want)
	require.NoError(t, errors.Join(gpu.Upload(stream, data, host), gpu.Synchronize(stream)))
	const head = 3 * BlockSize
	require.NoError(t, c.CTROnDevice(t.Context(), data, data, 0, testIV, 0))
	require.NoError(t, c.CTROnDevice(t.Context(), data, data, head, testIV, 0))
	require.NoError(t, c.CTROnDevice(t.Context(), data+head, data+head, n-head, testIV, head))
	require.NoError(t, errors.Join(gpu.Download(stream, host, data), gpu.Synchronize(stream)))
	assert.True(t, bytes.Equal(want, host))
	assert.EqualValues(t, n, c.engine.Stats().GPUBytes)

	for _, bad := range []struct {
		dst    cuda.Ptr
		n      int
		offset uint64
	}{{data + 4, 0, 0}, {data, 17, 0}, {data, -16, 0}, {data, 16, 1}, {0, 16, 0}, {data + 16, 32, 0}} {
		assert.ErrorIs(t, c.CTROnDevice(t.Context(), bad.dst, data, bad.n, testIV, bad.offset), ErrInvalid)
	}
}
