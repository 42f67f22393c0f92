package cpu

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

func TestEstimate(t *testing.T) {
	one := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: 2048}
	secret := batch.Shape{Op: batch.ModExpSecret, Count: 1, ModBits: 2048, ExpBits: 2048}
	short := batch.Shape{Op: batch.ModExpSecret, Count: 1, ModBits: 512, ExpBits: 512}
	many := batch.Shape{Op: batch.ModExp, Count: 100_000, ModBits: 2048, ExpBits: 2048}
	squares := batch.Shape{Op: batch.ModExpSecret, Count: 100_000, ModBits: 2048, ExpBits: 1024, OneModulus: true, Square: true}
	products := batch.Shape{Op: batch.ModMul, Count: 100_000, ModBits: 2048, OneModulus: true, Square: true}
	tiny := batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 20}
	long := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: batch.MaxOperandBits}
	product := batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 2048}
	cube := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: 2}
	perCore, divides := mathBig, mathBig
	if nat.HasAssembly() {
		perCore, divides = portableMont, longDivision
	}
	for i, c := range []struct {
		multiplier Multiplier
		shape      batch.Shape
		strategy   batch.Strategy
		want       *algorithm
	}{
		{IFMA, one, batch.Auto, ifmaAlgorithms.fine},
		{IFMA, many, batch.Coarse, ifmaAlgorithms.coarse},
		{IFMA, secret, batch.Coarse, portableMont},
		{IFMA, secret, batch.Auto, ifmaAlgorithms.fine},
		{IFMA, many, batch.Auto, ifmaAlgorithms.coarse},
		{IFMA, many, batch.Fine, ifmaAlgorithms.fine},
		{IFMA, squares, batch.Auto, ifmaAlgorithms.pairs},
		{IFMA, products, batch.Auto, ifmaAlgorithms.coarse},
		{IFMA, tiny, batch.Auto, mathBig},
		{IFMA, product, batch.Auto, divides},
		{IFMA, tiny, batch.Fine, ifmaAlgorithms.fine},
		{IFMA, one, batch.Warp, nil},
		{AVX2, one, batch.Auto, avx2Algorithms.fine},
		{AVX2, secret, batch.Auto, avx2Algorithms.fine},
		{AVX2, short, batch.Auto, portableMont},
		{AVX2, secret, batch.Coarse, portableMont},
		{AVX2, many, batch.Auto, avx2Algorithms.coarse},
		{AVX2, squares, batch.Auto, avx2Algorithms.pairs},
		{AVX2, products, batch.Auto, avx2Algorithms.coarse},
		{AVX2, tiny, batch.Auto, mathBig},
		{AVX2, product, batch.Auto, divides},
		{AVX2, cube, batch.Auto, divides},
		{AVX2, many, batch.Fine, avx2Algorithms.fine},
		{Portable, many, batch.Auto, perCore},
		{Portable, products, batch.Coarse, divides},
		{Portable, squares, batch.Auto, portableMont},
		{Portable, long, batch.Auto, portableMont},
		{Portable, one, batch.Fine, nil},
		{Portable, one, batch.Tensor, nil},
	} {
		t.Run(fmt.Sprint(c.multiplier, "/", i), func(t *testing.T) {
			b := c.multiplier.need(t)
			estimate, err := b.Estimate(c.shape, c.strategy)
			if c.want == nil {
				require.ErrorIs(t, err, batch.ErrUnsupported)
				require.ErrorContains(t, err, c.strategy.String())
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.want.name, estimate.Kernel)
			require.Positive(t, estimate.Time)
			run, err := b.choose(c.shape, estimate.Strategy)
			require.NoError(t, err)
			require.Same(t, c.want, run.algorithm, "Run would take another kernel than Estimate named")
		})
	}
}

func TestEstimatesHaveEachStrategyWithAutosFirst(t *testing.T) {
	for _, c := range []struct {
		multiplier Multiplier
		count      int
		want       []batch.Strategy
	}{
		{IFMA, 1, []batch.Strategy{batch.Fine, batch.Coarse}},
		{IFMA, 100_000, []batch.Strategy{batch.Coarse, batch.Fine}},
		{Portable, 1, []batch.Strategy{batch.Coarse}},
	} {
		t.Run(fmt.Sprint(c.multiplier, "/", c.count), func(t *testing.T) {
			var got []batch.Strategy
			for e := range c.multiplier.need(t).Estimates(batch.Shape{Op: batch.ModExp, Count: c.count, ModBits: 2048, ExpBits: 2048}) {
				got = append(got, e.Strategy)
			}
			require.Equal(t, c.want, got)
		})
	}
}

func TestEvenModuliTakeLongDivisionForFewProducts(t *testing.T) {
	for expBits, divides := range map[int]bool{2: nat.HasAssembly(), 17: nat.HasAssembly(), 2048: false} {
		estimate := EstimateEven(batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: expBits})
		require.Equal(t, divides, estimate.algorithm == longDivision, expBits)
	}
}

func TestAForcedMultiplierTakesWhatOthersDoFaster(t *testing.T) {
	tiny := batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 20}
	kernelFor := func() string {
		estimate, err := New().Estimate(tiny, batch.Coarse)
		require.NoError(t, err)
		return estimate.Kernel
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
	a := &algorithm{speed: speed{slowness: func() float64 { return 2 }, threadLoss: func() float64 { return 0.75 }}}
	require.Equal(t, 2e6, offer{algorithm: a, goroutines: 1, time: 1e6}.predicted())
	cores := float64(all) - 0.75*float64(all/2)
	require.InEpsilon(t, 2e6*float64(all)/cores, offer{algorithm: a, goroutines: all, time: 1e6}.predicted(), 1e-9)
}
