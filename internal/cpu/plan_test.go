package cpu

import (
	"fmt"
	"runtime"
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
	product := batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 2048}
	cube := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: 2}
	perCore, divides := mathBig, mathBig
	if nat.HasADX() {
		perCore, divides = portableMont, longDivision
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
		{IFMA, product, batch.Auto, divides},
		{IFMA, tiny, batch.Fine, ifmaFine},
		{IFMA, one, batch.Warp, nil},
		{AVX2, one, batch.Auto, perCore},
		{AVX2, secret, batch.Coarse, portableMont},
		{AVX2, many, batch.Auto, avx2Kernels.coarse},
		{AVX2, squares, batch.Auto, avx2Kernels.pairs},
		{AVX2, products, batch.Auto, avx2Kernels.coarse},
		{AVX2, tiny, batch.Auto, mathBig},
		{AVX2, product, batch.Auto, divides},
		{AVX2, cube, batch.Auto, divides},
		{AVX2, many, batch.Fine, nil},
		{Portable, many, batch.Auto, perCore},
		{Portable, products, batch.Coarse, divides},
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

func TestEvenModuliTakeLongDivisionForFewProducts(t *testing.T) {
	for expBits, divides := range map[int]bool{2: nat.HasADX(), 17: nat.HasADX(), 2048: false} {
		plan := PlanEven(batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: expBits})
		require.Equal(t, divides, plan.kernel == longDivision, expBits)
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
	for busy, want := range map[int]int{1: 0, 8: 0, 12: 4, 16: 8} {
		require.Equal(t, want, secondThreads(busy, 16), busy)
	}
	require.Zero(t, secondThreads(1, 1))
	for cores, want := range map[float64]float64{17: 0, 16: 0, 10: 0.75, 8: 1, 3: 1} {
		require.Equal(t, want, lossOf(16, 8, cores), cores)
	}

	all := runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(all))
	k := &kernel{speed: speed{slowness: func() float64 { return 2 }, threadLoss: func() float64 { return 0.75 }}}
	require.Equal(t, 2e6, offer{kernel: k, goroutines: 1, time: 1e6}.predicted())
	cores := float64(all) - 0.75*float64(all/2)
	require.InEpsilon(t, 2e6*float64(all)/cores, offer{kernel: k, goroutines: all, time: 1e6}.predicted(), 1e-9)
}
