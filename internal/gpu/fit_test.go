package gpu

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

// longPowers returns the work of some waves of powers with one modulus, each of which takes a chunk.
func longPowers(t *testing.T, kernel string, waves int) (k *mult.Loaded, work card.Work, items []int) {
	k, err := ready(t.Context(), named(openFirst(t, emulator.New(t, emulator.Hopper())), kernel))
	require.NoError(t, err)
	job := &batch.Job{
		X:   batch.Pack(k.Width(), big.NewInt(2)),
		Y:   batch.Pack(1024, seededModulus(8192)),
		M:   batch.Pack(k.Width(), seededModulus(k.Bits)),
		Out: batch.Column{Ints: make([]*big.Int, waves*k.Wave())},
	}
	split, err := job.Split(t.Context(), batch.Limits{Modulus: k.Bits, Exponent: 8192})
	require.NoError(t, err)
	g := split.Groups[0]
	return k, groupWork(k.Multiplier(mult.ProblemOf(g)), g), g.Items
}

func TestAWaveThatNearlyFitsGetsANarrowerWindow(t *testing.T) {
	k, work, items := longPowers(t, "warp-256", 1)
	roomy, _ := work.Fit(items, math.MaxInt32)
	tight, _ := work.Fit(items, roomy.DeviceBytes()-1)
	assert.Len(t, tight.Items, k.Wave())
	assert.Less(t, tight.DeviceBytes(), roomy.DeviceBytes()*2/3)
}

func TestWhatIsOverWholeWavesGoesFirst(t *testing.T) {
	k, work, items := longPowers(t, "tensor-1024-folded", 2)
	quarter := k.Wave() / 4
	for waiting, want := range map[int]int{3: 3, 5: 1, 6: 2, 8: 4} {
		first, _ := work.Fit(items[:waiting*quarter], math.MaxInt32)
		assert.Len(t, first.Items, want*quarter, "of %d quarters of a wave", waiting)
	}
}
