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
		replaceable := slices.ContainsFunc(kernels.All, func(k *kernels.Kernel) bool {
			return slices.Contains(k.Needs(), m) && k.Family != kernels.Warp
		})
		assert.True(t, m.LoadsUnder(cuda122) || replaceable, m.Name)
	}
}

func TestAnOlderDriverGetsKernelsThatItCanLoad(t *testing.T) {
	square := batch.Shape{Count: 1000, ModBits: 6144, ExpBits: 1024, OneModulus: true, Square: true}
	for version, want := range map[int]string{12040: "tensor-6144-square", cuda122: "tensor-6144-folded"} {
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
