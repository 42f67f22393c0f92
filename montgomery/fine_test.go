package montgomery_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

func TestFineGivesALoneLongExponentTwoBlocks(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	t.Parallel()
	const bits, expBits = 6144, 150
	card := emulator.Hopper()
	card.ClockKHz /= 20 // on which so short an exponent counts as long
	driver := emulator.New(t, card)
	e := openOn(t, driver, onCUDA(montgomery.Fine))
	b := newBatch(1, bits, 2)
	b.check(t, e)

	dense := newBatch(1, bits, expBits).y[0]
	for _, y := range []*big.Int{dense, new(big.Int).Lsh(big.NewInt(1), expBits)} {
		before := driver.Launches(0)
		b.x[0], b.y[0] = big.NewInt(-2), y
		got, err := e.ModExp(t.Context(), b.x, b.y, b.m)
		require.NoError(t, err)
		requireSame(t, b.want(), got)
		assert.Equal(t, 2, driver.Launches(0)-before, "the halves, and their product")
	}
	b.y[0] = dense.Neg(dense)
	b.check(t, e)
}

func TestFineWorksOnWordsOnlyForShortPublicWork(t *testing.T) {
	e := openOn(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Fine))
	for shape, want := range map[montgomery.Shape]string{
		{Operation: montgomery.OpModMul}:                         "fine-2048",
		{Operation: montgomery.OpModExp, ExponentBits: 17}:       "fine-2048",
		{Operation: montgomery.OpModExp, ExponentBits: 2048}:     "fine-2048-rns",
		{Operation: montgomery.OpModExpSecret, ExponentBits: 17}: "fine-2048-rns",
	} {
		shape.Count, shape.ModulusBits = 1, 2048
		plan, err := e.Plan(shape)
		require.NoError(t, err)
		assert.Equal(t, want, plan.Kernel, "%+v", shape)
	}
}

func TestFineSaysWhereItCannotHideASecret(t *testing.T) {
	e := openOn(t, emulator.New(t, emulator.Small()), onCUDA(montgomery.Fine))
	plan, err := e.Plan(montgomery.Shape{Operation: montgomery.OpModExpSecret, Count: 3, ModulusBits: 4096, ExponentBits: 8})
	require.NoError(t, err)
	assert.Equal(t, "fine-4096-rns", plan.Kernel)

	_, err = extremes(1, 513, 1)[0].run(t.Context(), e, batch.ModExpSecret, batch.Public{})
	require.ErrorIs(t, err, montgomery.ErrUnsupported)
	require.ErrorContains(t, err, "above 4096 bits")
}

// A block divides by its modulus shifted to the full width, so every length has a shift of its own.
func TestFineServesSecretModuliOfEveryLength(t *testing.T) {
	check := func(t *testing.T, e *montgomery.Engine, width, step int) {
		var moduli []*big.Int
		for bits := 8 * width; bits > 0; bits -= step {
			least := new(big.Int).Lsh(big.NewInt(1), uint(bits-1))
			most := new(big.Int).Lsh(least, 1)
			moduli = append(moduli, least.SetBit(least, 0, 1), most.Sub(most, big.NewInt(1)))
		}
		n := len(moduli)
		operands{filled(0xff, n, width), noise(1, n, 1), pack(moduli, width)}.check(t, e, batch.ModExpSecret, batch.Public{})
	}
	t.Run("emulator", func(t *testing.T) {
		check(t, openOn(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Fine)), 32, 15)
	})
	for _, width := range []int{32, 64, 96, 128, 192, 256, 320, 384, 512} {
		t.Run(fmt.Sprint("GPU/", 8*width), func(t *testing.T) {
			needGPU(t)
			t.Parallel()
			e := openOn(t, device.CUDA{}, onCUDA(montgomery.Fine))
			check(t, e, width, 1)
			for _, o := range extremes(3, width, 3) {
				o.check(t, e, batch.ModExpSecret, batch.Public{})
			}
		})
	}
}
