package montgomery_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/conformance"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

func TestConformanceOfGCDs(t *testing.T) {
	t.Run("CPU", func(t *testing.T) {
		conformance.RunGCDs(t, openOn(t, nil, montgomery.Config{Backend: montgomery.CPU}), conformance.Options{Items: 11})
	})
	onCard := func(t *testing.T, driver device.Driver, o conformance.Options) {
		e := openOn(t, driver, onCUDA(montgomery.Auto))
		conformance.RunGCDs(t, e, o)
		assert.Positive(t, e.Stats().GPUItems)
		assert.Zero(t, e.Stats().CPUItems)
	}
	t.Run("emulator", func(t *testing.T) {
		o := conformance.Options{Sizes: []int{256, 1024, 2048, 5120}, AllClasses: true, Items: 5}
		if testing.Short() {
			o.Sizes = o.Sizes[:3]
		}
		onCard(t, emulator.New(t, emulator.Hopper()), o)
	})
	t.Run("GPU", func(t *testing.T) {
		needGPU(t)
		onCard(t, device.CUDA{}, conformance.Options{AllClasses: true, Items: 100})
	})
}

func TestInversesGCDsAndSymbolsByHand(t *testing.T) {
	e := openOn(t, nil, montgomery.Config{Backend: montgomery.CPU})

	inverses, err := e.ModInverse(t.Context(), ints(3, -3, 10, 5, 0, 4, 0, 3), ints(7, 7, 7, 8, 1, 6, 7, 0))
	requireSame(t, append(ints(5, 2, 5, 5, 0), nil, nil, nil), inverses)
	assert.EqualError(t, err, "item 5: the base has no inverse; item 6: the base has no inverse; item 7: the modulus is not positive")

	divisors, err := e.GCD(t.Context(), ints(12, -12, 0, -5, 0), ints(18, -18, -7, 0, 0))
	require.NoError(t, err)
	requireSame(t, ints(6, 6, 7, 5, 0), divisors)

	symbols, err := e.Jacobi(t.Context(), ints(2, -1, 1001, 6, 0, 3, 3), ints(7, 7, 9907, 9, 1, 8, -7))
	assert.Equal(t, []int{1, -1, -1, 0, 1, 0, 0}, symbols)
	assert.EqualError(t, err, "item 5: the modulus must be odd; item 6: the modulus is not positive")
}

func TestTheArgumentsOfInversesGCDsAndSymbols(t *testing.T) {
	e := openOn(t, nil, montgomery.Config{Backend: montgomery.CPU, MaxModulusBits: 64})
	narrow, wide := filled(3, 2, 1), filled(3, 2, 4)

	_, err := e.GCD(t.Context(), ints(1, 2), ints(1, 2, 3))
	assert.ErrorContains(t, err, "x and y hold 2 and 3 numbers")
	assert.ErrorContains(t, e.GCDPacked(t.Context(), narrow, wide, narrow), "less than x's of 4")
	assert.ErrorContains(t, e.ModInversePacked(t.Context(), narrow, narrow, wide), "less than m's of 4")
	assert.ErrorContains(t, e.JacobiPacked(t.Context(), nil, narrow, wide), "dst has 0 slots for 2 items")

	none, err := e.ModInverse(t.Context(), nil, ints(7))
	require.NoError(t, err)
	assert.Empty(t, none)
	_, err = e.ModExp(t.Context(), ints(2), ints(-1), ints(0)) // no item is left to invert
	assert.ErrorIs(t, err, montgomery.ErrModulus)

	long := new(big.Int).Lsh(big.NewInt(3), 64)
	divisors, err := e.GCD(t.Context(), []*big.Int{long}, append(ints(6, 0), long))
	requireSame(t, append(ints(6), nil, nil), divisors)
	assert.ErrorIs(t, err, montgomery.ErrTooLarge)
}
