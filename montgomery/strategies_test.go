package montgomery_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

func TestFineGivesALoneLongExponentTwoBlocks(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	e := openOn(t, driver, onCUDA(montgomery.Fine))
	b := newBatch(1, 256, 8)
	b.check(t, e)

	dense := newBatch(1, 256, 800).y[0]
	for _, y := range []*big.Int{dense, new(big.Int).Neg(dense), new(big.Int).Lsh(big.NewInt(1), 800)} {
		before := driver.Launches(0)
		b.x[0], b.y[0] = big.NewInt(-2), y
		got, err := e.ModExp(t.Context(), b.x, b.y, b.m)
		require.NoError(t, err)
		requireSame(t, b.want(), got)
		assert.Equal(t, 2, driver.Launches(0)-before, "the halves, and their product")
	}
}
