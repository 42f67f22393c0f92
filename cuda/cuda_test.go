package cuda_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

func ExampleDevices() {
	devices, err := cuda.Devices()
	if errors.Is(err, cuda.ErrNoDriver) {
		fmt.Println("no NVIDIA driver")
	}
	for _, d := range devices {
		fmt.Println(d.Name, d.Capability())
	}
}

func TestErrorsSayWhetherTheContextSurvives(t *testing.T) {
	assert.False(t, (&cuda.Error{Code: cuda.CodeOutOfMemory}).Sticky())
	assert.True(t, (&cuda.Error{Code: cuda.CodeLaunchFailed}).Sticky())
	assert.Regexp(t, `^cuInit: .*100`, (&cuda.Error{Call: "cuInit", Code: cuda.CodeNoDevice}).Error())
}

// store writes its second argument, a word, where its first points.
const store = `.version 8.0
.target sm_70
.address_size 64
.visible .entry store(.param .u64 to, .param .u32 word) {
.reg .b64 p;
.reg .b32 w;
ld.param.u64 p, [to];
ld.param.u32 w, [word];
st.u32 [p], w;
ret;
}`

func TestARoundTripThroughAKernel(t *testing.T) {
	devices, err := cuda.Devices()
	need.Or(t, "gpu", err)
	gpu, err := devices[0].Open()
	require.NoError(t, err)
	module, err := gpu.Load([]byte(store))
	require.NoError(t, err)
	f, err := gpu.Function(module, "store", 0)
	require.NoError(t, err)
	stream, err := gpu.NewStream(true)
	require.NoError(t, err)
	memory, err := gpu.Alloc(12)
	require.NoError(t, err)
	host, err := gpu.AllocPinned(12)
	require.NoError(t, err)

	copy(host, "aaaabbbbcccc")
	require.NoError(t, errors.Join(
		gpu.Upload(stream, memory, host),
		gpu.Launch(stream, cuda.Launch{Function: f, Blocks: 1, Threads: 1, Args: []uint64{uint64(memory), 0x34333231}}),
		gpu.Zero(stream, memory+8, 4),
		gpu.Download(stream, host, memory),
		gpu.Synchronize(stream),
	))
	assert.Equal(t, "1234bbbb\x00\x00\x00\x00", string(host))
	assert.NoError(t, errors.Join(gpu.FreePinned(host), gpu.Free(memory), gpu.DestroyStream(stream), gpu.Unload(module), gpu.Close()))
}

func TestARefusalNamesTheCallAndTheCode(t *testing.T) {
	devices, err := cuda.Devices()
	need.Or(t, "gpu", err)
	gpu, err := devices[0].Open()
	require.NoError(t, err)
	_, err = gpu.Alloc(int(2 * devices[0].Memory))
	assert.Equal(t, &cuda.Error{Call: "cuMemAlloc_v2", Code: cuda.CodeOutOfMemory}, err)
	assert.NoError(t, gpu.Close())
}
