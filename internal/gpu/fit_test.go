package gpu

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

func TestAWaveThatNearlyFitsGetsANarrowerWindow(t *testing.T) {
	k, err := ready(t.Context(), named(openFirst(t, emulator.New(t, emulator.Hopper())), "warp-256"))
	require.NoError(t, err)
	job := &batch.Job{
		X:   batch.Pack(k.Width(), big.NewInt(2)),
		Y:   batch.Pack(1024, seededModulus(8192)),
		M:   batch.Pack(k.Width(), seededModulus(k.Bits)),
		Out: batch.Column{Ints: make([]*big.Int, k.Wave())},
	}
	split, err := job.Split(t.Context(), batch.Limits{Modulus: k.Bits, Exponent: 8192})
	require.NoError(t, err)
	g := split.Groups[0]
	work := groupWork(k.Multiplier(mult.ProblemOf(g)), g)

	roomy, _ := work.Fit(g.Items, math.MaxInt32)
	tight, _ := work.Fit(g.Items, roomy.DeviceBytes()-1)
	assert.Len(t, tight.Items, k.Wave())
	assert.Less(t, tight.DeviceBytes(), roomy.DeviceBytes()*2/3)
}
