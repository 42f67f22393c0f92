package montgomery_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

func fullSizedHopper(t *testing.T, strategy montgomery.Strategy) *montgomery.Engine {
	card := emulator.Hopper()
	card.Multiprocessors = 132
	return openOn(t, emulator.New(t, card), onCUDA(strategy))
}

func TestAutoPicksAKernelForEachSizeOfBatch(t *testing.T) {
	e := fullSizedHopper(t, montgomery.Auto)
	for count, want := range map[int]string{
		1:     "fine-2048-rns",
		1024:  "fine-2048-tile",
		2113:  "fine-2048-tile and fine-2048-rns",
		8448:  "tensor-2048-folded",
		25345: "tensor-2048-folded-narrow and fine-2048-rns",
		26344: "tensor-2048-folded-narrow and fine-2048-tile",
	} {
		plan, err := e.Plan(montgomery.Shape{Count: count, ModulusBits: 2048, ExponentBits: 2048, OneModulus: true})
		require.NoError(t, err)
		assert.Equal(t, want, plan.Kernel, "%d items", count)
	}
}

func TestASplitThatGainsNothingIsNotMade(t *testing.T) {
	e := fullSizedHopper(t, montgomery.Auto)
	for why, s := range map[string]montgomery.Shape{
		"the host bounds it":         {Operation: montgomery.OpModMul, Count: 20_000, ModulusBits: 2048, OneModulus: true},
		"the last wave is one of 30": {Count: 500_000, ModulusBits: 2048, ExponentBits: 2048},
	} {
		plan, err := e.Plan(s)
		require.NoError(t, err)
		assert.NotContains(t, plan.Kernel, " and ", why)
	}
}

// This is the model's time. Every step of every kernel is a multiple of the card's 132 multiprocessors, or of its clusters.
func TestOneItemMoreNeverCostsMoreThanOneAlone(t *testing.T) {
	e := fullSizedHopper(t, montgomery.Auto)
	for _, bits := range []int{1024, 2048, 4096} {
		for _, s := range []montgomery.Shape{
			{OneModulus: true}, {}, {Operation: montgomery.OpModExpSecret, OneModulus: true}, {Operation: montgomery.OpModExpSecret},
		} {
			s.ModulusBits, s.ExponentBits = bits, bits
			estimate := func(count int) float64 {
				s.Count = count
				plan, err := e.Plan(s)
				require.NoError(t, err)
				return plan.Estimate.Seconds()
			}
			for count := 32 * 132; count < 52_000; count += 132 {
				require.LessOrEqual(t, estimate(count+1), 1.01*estimate(count)+estimate(1), "%d items of %+v", count, s)
			}
		}
	}
}

func TestAForcedStrategySplitsOnlyBetweenItsOwnKernels(t *testing.T) {
	for strategy, want := range map[montgomery.Strategy]string{
		montgomery.Tensor: "tensor-2048-folded-narrow",
		montgomery.Fine:   "fine-2048-tile and fine-2048-rns",
	} {
		plan, err := fullSizedHopper(t, strategy).Plan(montgomery.Shape{Count: 25345, ModulusBits: 2048, ExponentBits: 2048, OneModulus: true})
		require.NoError(t, err)
		assert.Equal(t, want, plan.Kernel)
	}
}
