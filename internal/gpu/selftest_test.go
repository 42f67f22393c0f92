package gpu

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

func openFirst(t testing.TB, driver device.Driver) *Backend {
	t.Helper()
	devices, err := device.Find(driver, nil)
	need.Or(t, "gpu", err)
	b := New(driver, devices[:1], 0)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

// This reaches the kernels that a card could run but never picks, such as Tensor's for mma.sync.
func TestEveryKernelPassesItsSelfTestOnGPU(t *testing.T) {
	for i, k := range openFirst(t, device.CUDA{}).catalogs[0].Kernels {
		if testing.Short() && k.Bits != 2048 {
			continue
		}
		t.Run(k.Name, func(t *testing.T) {
			t.Parallel()
			_, err := ready(t.Context(), openFirst(t, device.CUDA{}).catalogs[0].Kernels[i])
			require.NoError(t, err)
		})
	}
}

func named(b *Backend, name string) *mult.Kernel {
	all := b.catalogs[0].Kernels
	return all[slices.IndexFunc(all, func(k *mult.Kernel) bool { return k.Name == name })]
}

// These have build flags, or loops, that the conformance suite's small sizes do not reach.
func TestLargeKernelsPassTheirSelfTestsOnEmulator(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	for _, name := range []string{
		"tensor-2048-folded-narrow", "tensor-4096-square-narrow",
		"tensor-2048-folded", "tensor-3072-wgmma", "tensor-2048-mma", "tensor-3072-folded", "tensor-4096-folded", "tensor-6144-folded", "tensor-8192-folded",
		"tensor-2048-square", "tensor-3072-square", "tensor-4096-square", "tensor-6144-square", "tensor-8192-square",
		"fine-4096-rns", "fine-3072", "fine-8192", "fine-24576", "warp-12288",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := ready(t.Context(), named(openFirst(t, emulator.New(t, emulator.Hopper())), name))
			require.NoError(t, err)
		})
	}
}

// Each fault is in code that only secrets reach.
func TestTheSelfTestRunsTheSecretPath(t *testing.T) {
	for name, c := range map[string]struct{ sound, broken string }{
		"warp-256":              {"copyIf(i == wanted,", "copyIf(i == 0,"},
		"tensor-512-folded":     {"2 * digits[position] + ", ""},
		"tensor-512-folded-mma": {"if (dealing && isTurn(factor.index)) ", "if (false) "},
		"tensor-512-wgmma":      {"equal((*picked)[i], item), repaired", "0, repaired"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "warp-256" {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			driver := emulator.New(t, emulator.Hopper())
			driver.Rewrite = func(_, text string) string { return strings.ReplaceAll(text, c.sound, c.broken) }
			_, err := ready(t.Context(), named(openFirst(t, driver), name))
			require.ErrorIs(t, err, device.ErrSelfTest)
		})
	}
}

// BenchmarkKernelStacks reports the device memory that the driver sets aside for a kernel's code and its
// threads' stacks, which lies outside an engine's limit. Nothing else may use the GPU meanwhile.
func BenchmarkKernelStacks(b *testing.B) {
	for _, name := range []string{"coarse-1024", "coarse-2048", "coarse-4096", "coarse-8192", "warp-8192", "warp-32768", "fine-2048", "tensor-4096-wgmma"} {
		b.Run(name, func(b *testing.B) {
			backend := openFirst(b, device.CUDA{})
			gpu, err := backend.catalogs[0].Card.Open()
			require.NoError(b, err)
			defer gpu.Close()
			before, err := gpu.FreeMemory()
			require.NoError(b, err)
			_, err = ready(b.Context(), named(backend, name))
			require.NoError(b, err)
			after, err := gpu.FreeMemory()
			require.NoError(b, err)
			b.ReportMetric(float64(before-after-backend.Stats().DeviceBytes)/(1<<20), "MiB")
			b.ReportMetric(float64(backend.catalogs[0].Card.Memory-before)/(1<<20), "MiB-of-context")
		})
	}
}
