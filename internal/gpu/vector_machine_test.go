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
			for _, strategy := range append(strategies, batch.Auto) {
				size := residentKernel(c, k.Bits, strategy).Bits
				require.GreaterOrEqual(t, size, k.Bits)
				for _, op := range []batch.Op{batch.ModExp, batch.ModExpSecret} {
					chosen, err := c.Choose(batch.Shape{Op: op, Count: 1, ModBits: size, OneModulus: true}, strategy)
					if err == nil {
						require.Equal(t, size, chosen.Bits, "%v takes vectors of %d bits as they lie", strategy, k.Bits)
					}
				}
			}
		}
	}
}
