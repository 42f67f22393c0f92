package gpu

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

// Otherwise a service would stall on its first batch for the GPU, while the other kernels are compiled.
func TestRSAsSetUpHasAllItsKernels(t *testing.T) {
	b := openFirst(t, emulator.New(t, emulator.Hopper()))
	p, q := big.NewInt(1<<61-1), big.NewInt(1<<31-1)
	key := batch.NewCRT(new(big.Int).Mul(p, q), []*big.Int{p, q}, []*big.Int{big.NewInt(5), big.NewInt(5)})
	g := &batch.Group{Shape: batch.Shape{Op: batch.ModExpSecret, Count: 1, ModBits: 92, ExpBits: 3, OneModulus: true}}
	_, err := ready(t.Context(), named(b, "coarse-256"))
	require.NoError(t, err)

	coarse := slices.Index(strategies, batch.Coarse)
	offer := b.RootOffers(g, key, nil)[coarse]
	require.Equal(t, "coarse-256 and crt and warp-256", offer.Kernel)
	require.Positive(t, offer.Setup)
	require.NoError(t, offer.SetUp(t.Context()))
	require.Zero(t, b.RootOffers(g, key, nil)[coarse].Setup)
}
