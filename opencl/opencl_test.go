package opencl_test

import (
	"encoding/binary"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/opencl"
)

const addSource = `kernel void add(global ulong *x, ulong y) { x[get_global_id(0)] += y; }`

func open(t *testing.T) *opencl.Context {
	devices, err := opencl.Devices()
	need.Or(t, "opencl", err)
	c, err := devices[0].Open()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func TestDevicesAreDescribedWithGPUsFirst(t *testing.T) {
	devices, err := opencl.Devices()
	if err != nil {
		require.ErrorIs(t, err, opencl.ErrNoDevice)
	}
	need.Or(t, "opencl", err)
	for i, d := range devices {
		assert.NotEmpty(t, d.Name)
		assert.NotContains(t, d.Name+d.Platform, "\x00")
		assert.Positive(t, d.ComputeUnits)
		if d.Platform == "NVIDIA CUDA" {
			assert.EqualValues(t, 0x10de, d.Vendor)
		}
		assert.Greater(t, d.Memory, int64(d.LocalMemory))
		assert.False(t, d.GPU && i > 0 && !devices[i-1].GPU)
	}
}

func TestQueuesShareAKernel(t *testing.T) {
	c := open(t)
	program, err := c.Build(addSource, "")
	require.NoError(t, err)
	add, err := program.Kernel("add")
	require.NoError(t, err)

	var all sync.WaitGroup
	for y := range uint64(4) {
		const items, launches = 64, 20
		q, err := c.NewQueue()
		require.NoError(t, err)
		buffer, err := c.Alloc(8 * items)
		require.NoError(t, err)
		host, free, err := c.AllocPinned(8 * items)
		require.NoError(t, err)
		all.Go(func() {
			copy(host, slices.Repeat([]byte{1}, len(host)))
			assert.NoError(t, q.Upload(buffer, host))
			assert.NoError(t, q.Zero(buffer, 8))
			for range launches {
				assert.NoError(t, q.Launch(add, items/16, 16, uint64(buffer), y<<40))
			}
			assert.NoError(t, q.Download(host, buffer))
			assert.NoError(t, q.Flush())
			assert.NoError(t, q.Finish())
			assert.Equal(t, launches*y<<40, binary.LittleEndian.Uint64(host))
			assert.Equal(t, 0x0101010101010101+launches*y<<40, binary.LittleEndian.Uint64(host[8*(items-1):]))
			assert.NoError(t, free())
			assert.NoError(t, buffer.Release())
			assert.NoError(t, q.Release())
		})
	}
	all.Wait()

	_, err = program.Kernel("subtract")
	assert.EqualError(t, err, "clCreateKernel: CL_INVALID_KERNEL_NAME (-46)")
	assert.NoError(t, add.Release())
	assert.NoError(t, program.Release())
}

func TestErrorsNameTheCause(t *testing.T) {
	c := open(t)
	_, err := c.Build("kernel void broken() { undeclared_name = 1; }", "")
	var call *opencl.Error
	require.ErrorAs(t, err, &call)
	assert.Equal(t, opencl.CodeBuildFailure, call.Code)
	assert.ErrorContains(t, err, "undeclared_name")

	_, err = c.Alloc(0)
	assert.EqualError(t, err, "clCreateBuffer: CL_INVALID_BUFFER_SIZE (-61)")
	assert.EqualError(t, &opencl.Error{Call: "clFinish", Code: -9999}, "clFinish: OpenCL error -9999")
}
