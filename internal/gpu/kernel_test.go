package gpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/kernels"
)

func openFirst(t *testing.T, driver device.Driver) *Backend {
	t.Helper()
	devices, err := device.Find(driver, nil)
	need.Or(t, "gpu", err)
	b := New(driver, devices[:1], 0)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

// This reaches the kernels that a card could run but never picks, such as Tensor's for mma.sync.
func TestEveryKernelPassesItsSelfTestOnGPU(t *testing.T) {
	first := openFirst(t, device.CUDA{}).cards[0]
	for _, k := range kernels.All {
		if !k.RunsOn(first.Capability(), first.SharedPerBlock) || testing.Short() && k.Bits != 2048 {
			continue
		}
		t.Run(k.Name, func(t *testing.T) {
			t.Parallel()
			_, err := openFirst(t, device.CUDA{}).cards[0].ready(t.Context(), k)
			require.NoError(t, err)
		})
	}
}

// These have build flags, or loops, that the conformance suite's small sizes do not reach.
func TestLargeKernelsPassTheirSelfTestsOnEmulator(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	for _, name := range []string{"tensor-2048-folded", "tensor-3072-wgmma", "tensor-2048-mma", "fine-5120", "fine-12288", "warp-12288"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := kernels.All[slices.IndexFunc(kernels.All, func(k *kernels.Kernel) bool { return k.Name == name })]
			_, err := openFirst(t, emulator.New(t, emulator.Hopper())).cards[0].ready(t.Context(), k)
			require.NoError(t, err)
		})
	}
}
