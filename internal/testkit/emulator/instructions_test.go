package emulator_test

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

func TestInstructionsMatchTheGPU(t *testing.T) {
	devices, err := device.Find(device.CUDA{}, nil)
	need.Or(t, "gpu", err)
	if devices[0].Capability() != 90 {
		t.Skip("the probe uses wgmma, which needs capability 9.0")
	}
	onGPU, emulated := probe(t, device.CUDA{}), probe(t, emulator.New(t, emulator.Hopper()))
	require.NotEmpty(t, onGPU)
	for name, want := range onGPU {
		assert.Equal(t, want, emulated[name], name)
	}
}

// With no GPU to compare with, this at least keeps the probe running.
func TestEveryProbeWritesSomething(t *testing.T) {
	outputs := probe(t, emulator.New(t, emulator.Hopper()))
	require.Contains(t, outputs, "wgmma")
	for name, output := range outputs {
		assert.NotEqual(t, make([]byte, len(output)), output, name)
	}
}

// probe returns what each kernel of probe.cu makes of some seeded inputs, rich in boundary words.
func probe(t *testing.T, driver device.Driver) map[string][]byte {
	const threads, inBytes, outBytes, rounds = 128, 128 * 32, 128 * 64, 16
	ptx, err := os.ReadFile("../../../kernels/testdata/probe.ptx")
	require.NoError(t, err)
	devices, err := device.Find(driver, nil)
	require.NoError(t, err)
	gpu, err := driver.Open(devices[0])
	require.NoError(t, err)
	module, err := gpu.Load(ptx)
	require.NoError(t, err)
	stream, err := gpu.NewStream(false)
	require.NoError(t, err)
	memory, err := gpu.Alloc(inBytes + outBytes)
	require.NoError(t, err)
	staging, err := gpu.AllocPinned(inBytes + outBytes)
	require.NoError(t, err)

	outputs, random := map[string][]byte{}, rand.New(rand.NewPCG(1, 2))
	for _, entry := range regexp.MustCompile(`\.entry (\w+)`).FindAllSubmatch(ptx, -1) {
		name := string(entry[1])
		f, err := gpu.Function(module, name, inBytes)
		require.NoError(t, err)
		for range rounds {
			clear(staging)
			for at := 0; at < inBytes; at += 4 {
				words := []uint32{0, 1 << 31, ^uint32(0), random.Uint32(), random.Uint32()}
				binary.LittleEndian.PutUint32(staging[at:], words[random.IntN(len(words))])
			}
			args := []uint64{uint64(memory), uint64(memory) + inBytes}
			require.NoError(t, gpu.Upload(stream, memory, staging))
			require.NoError(t, gpu.Launch(stream, cuda.Launch{Function: f, Blocks: 1, Threads: threads, Shared: inBytes, Args: args}))
			require.NoError(t, gpu.Download(stream, staging, memory))
			require.NoError(t, gpu.Synchronize(stream))
			outputs[name] = append(outputs[name], staging[inBytes:]...)
		}
	}
	for _, err := range []error{gpu.FreePinned(staging), gpu.Free(memory), gpu.DestroyStream(stream), gpu.Unload(module), gpu.Close()} {
		assert.NoError(t, err)
	}
	return outputs
}
