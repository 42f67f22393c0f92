package aesgpu

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/opencl"
)

const testChunk = 600 * BlockSize

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(b)
	return b
}

func start(t *testing.T, d Device) *GPU {
	g, err := d.Start(testChunk)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	return g
}

func emulated(t *testing.T, driver *emulator.Driver) Device {
	d, err := FindCUDA(driver, 0)
	require.NoError(t, err)
	return d
}

func onBothAPIs(t *testing.T, test func(*testing.T, *GPU)) {
	t.Run("emulator", func(t *testing.T) { test(t, start(t, emulated(t, emulator.New(t, emulator.Hopper())))) })
	t.Run("gpu", func(t *testing.T) {
		d, err := FindCUDA(device.CUDA{}, 0)
		need.Or(t, "gpu", err)
		test(t, start(t, d))
	})
	t.Run("opencl", func(t *testing.T) {
		d, err := FindOpenCL(0)
		need.Or(t, "opencl", err)
		test(t, start(t, d))
	})
}

func TestOnlyNVIDIAsGPUsAreConflictFree(t *testing.T) {
	const amd, intel, nvidia = 0x1002, 0x8086, 0x10de
	assert.True(t, fromOpenCL(opencl.Device{GPU: true, Vendor: nvidia}).ConflictFree)
	assert.False(t, fromOpenCL(opencl.Device{GPU: true, Vendor: amd}).ConflictFree)
	assert.False(t, fromOpenCL(opencl.Device{GPU: true, Vendor: intel}).ConflictFree)
	assert.False(t, fromOpenCL(opencl.Device{Vendor: nvidia}).ConflictFree, "a processor of NVIDIA's")
}

// requireNoKey reads back all the memory that has held a key, or a hash under it.
func requireNoKey(t *testing.T, g *GPU) {
	require.Equal(t, make([]byte, paramsSize), g.params)
	for _, q := range g.queues {
		for m, n := range map[Memory]int{q.params: paramsSize, q.folds[0]: g.foldSize(), q.folds[1]: g.foldSize()} {
			require.NoError(t, g.Download(q.staging[:n], m))
			require.Equal(t, make([]byte, n), q.staging[:n])
		}
	}
}

func sealJob() *Job {
	data := random(6 * testChunk)
	return &Job{Mode: Seal, Key: random(16), Dst: data, Src: data, Hash: &Hash{Key: Wide{3, 4}}}
}

func TestNoKeyOutlastsItsCall(t *testing.T) {
	onBothAPIs(t, func(t *testing.T, g *GPU) {
		done, err := g.Run(t.Context(), sealJob())
		require.NoError(t, err)
		assert.Equal(t, 6*testChunk, done)
		requireNoKey(t, g)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = g.Run(ctx, sealJob())
		require.ErrorIs(t, err, context.Canceled)
		requireNoKey(t, g)
	})
}

func TestAFaultAndCloseWipeToo(t *testing.T) {
	driver, launches, freed := emulator.New(t, emulator.Hopper()), 0, 0
	driver.Hook = func(call string, _ int) error {
		if call == "Launch" {
			if launches++; launches == 17 {
				return &cuda.Error{Call: "cuLaunchKernel", Code: 1}
			}
		}
		return nil
	}
	driver.Inspect = func(memory []byte) {
		freed++
		assert.True(t, bytes.Equal(make([]byte, len(memory)), memory))
	}
	g, err := emulated(t, driver).Start(testChunk)
	require.NoError(t, err)
	pinned, free, err := g.AllocPinned(100)
	require.NoError(t, err)
	copy(pinned, "a secret")
	_, err = g.Run(t.Context(), sealJob())
	require.Error(t, err)
	requireNoKey(t, g)
	require.NoError(t, free())
	require.NoError(t, g.Close())
	assert.Equal(t, 2+5*queueCount, freed)
}

// With few compute units, each group goes round its loop several times.
func TestBothCTRKernelsOnResidentData(t *testing.T) {
	onBothAPIs(t, func(t *testing.T, g *GPU) {
		const n = 1<<20 + 3*BlockSize
		g.device.computeUnits = 1
		key, iv, src := random(16), random(17)[:16], random(n)
		block, err := aes.NewCipher(key)
		require.NoError(t, err)
		want := slices.Clone(src)
		cipher.NewCTR(block, iv).XORKeyStream(want, want)

		host, free, err := g.AllocPinned(n)
		require.NoError(t, err)
		data, err := g.Alloc(n)
		require.NoError(t, err)
		for _, mode := range []Mode{CTR, PlainCTR} {
			require.NoError(t, g.Upload(data, host[:copy(host, src)]))
			require.NoError(t, g.RunResident(&Job{Mode: mode, Key: key, IV: ToWide(iv)}, data, data, n))
			require.NoError(t, g.Download(host, data))
			assert.True(t, bytes.Equal(want, host))
		}
		assert.NoError(t, g.Free(data))
		assert.NoError(t, free())
	})
}

func TestCopiesAreQueuedAheadOfTheFirstWait(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	g, job := start(t, emulated(t, driver)), sealJob()
	job.Mode = CTR
	require.NoError(t, g.selfTest(job))
	var calls []string
	driver.Hook = func(call string, _ int) error {
		if call == "Download" || call == "Synchronize" {
			calls = append(calls, call)
		}
		return nil
	}
	_, err := g.Run(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, queueCount, slices.Index(calls, "Synchronize"))
}
