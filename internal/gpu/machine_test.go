package gpu

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

// A modulus is prepared before there are items, so its kernel is chosen for a count of zero.
func TestEveryStrategyHasAResidentKernelAtEverySize(t *testing.T) {
	for _, model := range []emulator.Card{emulator.Hopper(), emulator.Small()} {
		c := openFirst(t, emulator.New(t, model)).catalogs[0]
		for _, k := range c.Kernels {
			require.Positive(t, k.Predict(batch.Shape{ModBits: k.Bits}), k.Name)
			for _, strategy := range []batch.Strategy{batch.Auto, batch.Coarse, batch.Warp, batch.Fine, batch.Tensor} {
				require.GreaterOrEqual(t, residentKernel(c, k.Bits, strategy).Bits, k.Bits)
			}
		}
	}
}
