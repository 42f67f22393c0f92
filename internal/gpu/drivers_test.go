package gpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/kernels"
)

// cuda122 is the version of CUDA that driver 535 supports.
const cuda122 = 12020

func TestOnlyKernelsThatOthersCanReplaceNeedANewDriver(t *testing.T) {
	for _, m := range kernels.Modules() {
		replaceable := slices.ContainsFunc(kernels.All, func(k *kernels.Kernel) bool { return &k.Module == m && k.Family != kernels.Warp })
		assert.True(t, m.LoadsUnder(cuda122) || replaceable, m.Name)
	}
}

func TestAnOlderDriverGetsKernelsThatItCanLoad(t *testing.T) {
	square := batch.Shape{Count: 1000, ModBits: 2048, ExpBits: 1024, OneModulus: true, Square: true}
	for version, want := range map[int]string{12040: "tensor-2048-square", cuda122: "tensor-2048-folded"} {
		driver := emulator.New(t, emulator.Hopper())
		driver.CUDAVersion = version
		k, err := openFirst(t, driver).catalogs[0].Choose(square, batch.Tensor)
		require.NoError(t, err)
		assert.Equal(t, want, k.Name)
		if !testing.Short() {
			_, err = ready(t.Context(), k)
			require.NoError(t, err)
		}
	}
}

func TestTheDriverIsAskedToKeepTheCacheWhereTablesFitIt(t *testing.T) {
	for bits, want := range map[int]bool{1024: true, 1536: false} {
		driver, asked := emulator.New(t, emulator.Hopper()), false
		driver.Hook = func(call string, _ int) error {
			if call == "PreferShared" {
				asked = true
			}
			return nil
		}
		k, err := openFirst(t, driver).catalogs[0].Choose(batch.Shape{Count: 1, ModBits: bits, ExpBits: bits, OneModulus: true}, batch.Tensor)
		require.NoError(t, err)
		_, err = ready(t.Context(), k)
		require.NoError(t, err)
		assert.Equal(t, want, asked, k.Name)
	}
}
