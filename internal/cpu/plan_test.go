package cpu

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

func TestPlan(t *testing.T) {
	one := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: 2048}
	secret := batch.Shape{Op: batch.ModExpSecret, Count: 1, ModBits: 2048, ExpBits: 2048}
	many := batch.Shape{Op: batch.ModExp, Count: 100_000, ModBits: 2048, ExpBits: 2048}
	squares := batch.Shape{Op: batch.ModExpSecret, Count: 100_000, ModBits: 2048, ExpBits: 1024, OneModulus: true, Square: true}
	products := batch.Shape{Op: batch.ModMul, Count: 100_000, ModBits: 2048, OneModulus: true, Square: true}
	tiny := batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 20}
	long := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: batch.MaxOperandBits}
	perCore := mathBig
	if nat.HasADX() {
		perCore = portableMont
	}
	for i, c := range []struct {
		multiplier Multiplier
		shape      batch.Shape
		strategy   batch.Strategy
		want       *kernel
	}{
		{IFMA, one, batch.Auto, ifmaFine},
		{IFMA, one, batch.Coarse, ifmaKernels.coarse},
		{IFMA, secret, batch.Auto, ifmaFine},
		{IFMA, many, batch.Auto, ifmaKernels.coarse},
		{IFMA, many, batch.Fine, ifmaFine},
		{IFMA, squares, batch.Auto, ifmaKernels.pairs},
		{IFMA, products, batch.Auto, ifmaKernels.coarse},
		{IFMA, tiny, batch.Auto, mathBig},
		{IFMA, tiny, batch.Fine, ifmaFine},
		{IFMA, one, batch.Warp, nil},
		{AVX2, one, batch.Auto, perCore},
		{AVX2, secret, batch.Coarse, portableMont},
		{AVX2, many, batch.Auto, avx2Kernels.coarse},
		{AVX2, squares, batch.Auto, avx2Kernels.pairs},
		{AVX2, products, batch.Auto, avx2Kernels.coarse},
		{AVX2, tiny, batch.Auto, mathBig},
		{AVX2, many, batch.Fine, nil},
		{Portable, many, batch.Auto, perCore},
		{Portable, products, batch.Coarse, mathBig},
		{Portable, squares, batch.Auto, portableMont},
		{Portable, long, batch.Auto, portableMont},
		{Portable, one, batch.Fine, nil},
		{Portable, one, batch.Tensor, nil},
	} {
		t.Run(fmt.Sprint(c.multiplier, "/", i), func(t *testing.T) {
			b := c.multiplier.need(t)
			plan, err := b.Plan(c.shape, c.strategy)
			if c.want == nil {
				require.ErrorIs(t, err, batch.ErrUnsupported)
				require.ErrorContains(t, err, c.strategy.String())
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.want.name, plan.Kernel)
			require.Positive(t, plan.Time)
			run, err := b.choose(c.shape, plan.Strategy)
			require.NoError(t, err)
			require.Same(t, c.want, run.kernel, "Run would take another kernel than Plan named")
		})
	}
}

func TestAForcedMultiplierTakesWhatOthersDoFaster(t *testing.T) {
	tiny := batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 20}
	kernelFor := func() string {
		plan, err := New().Plan(tiny, batch.Coarse)
		require.NoError(t, err)
		return plan.Kernel
	}
	for _, m := range []Multiplier{IFMA, AVX2} {
		t.Run(string(m), func(t *testing.T) {
			want := m.need(t).vectors.coarse.name
			undo, err := Force(m)
			require.NoError(t, err)
			require.Equal(t, want, kernelFor())
			undo()
			require.Equal(t, mathBig.name, kernelFor())
		})
	}
}

func TestHyperthreadsCountForWhatTheyAdd(t *testing.T) {
	shared := topology{threads: 16, cores: 8}
	for goroutines, want := range map[int]float64{1: 1, 8: 8, 12: 9, 16: 10, 64: 10} {
		require.Equal(t, want, shared.capacity(goroutines, 0.25), goroutines)
	}
	require.Equal(t, 4.0, topology{threads: 4, cores: 4}.capacity(6, 0.25))
}
