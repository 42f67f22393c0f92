package montgomery_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
	"github.com/montgpu/montgpu/montgomery"
)

func TestHostItemsAreTheEvenModuliAndInversesThatTheCPUTook(t *testing.T) {
	for backend, want := range map[montgomery.Backend][]int64{montgomery.CUDA: {3, 0, 0}, montgomery.CPU: {0, 3, 2}} {
		e := openOn(t, emulator.New(t, emulator.Hopper()), montgomery.Config{Backend: backend, Strategy: montgomery.Coarse})
		testBatch{ints(3, 3, 3), ints(5, -5, 5), ints(10, 11, 13)}.check(t, e)
		stats := e.Stats()
		assert.Equal(t, want, []int64{stats.GPUItems, stats.CPUItems, stats.HostItems})
	}
}

func TestNoStrategyRefusesAnEvenModulus(t *testing.T) {
	b := testBatch{ints(3), ints(3), []*big.Int{new(big.Int).Lsh(big.NewInt(3), 4100)}}
	e := openOn(t, emulator.New(t, emulator.Small()), onCUDA(montgomery.Tensor))
	b.check(t, e)
	assert.EqualValues(t, 1, e.Stats().GPUItems)
	b.check(t, openOn(t, nil, montgomery.Config{Backend: montgomery.CPU, Strategy: montgomery.Warp}))
}

// Modulo a power of two, all but the low words of an exponent go into a series.
func TestLongExponentsModuloPowersOfTwo(t *testing.T) {
	check := func(t *testing.T, driver device.Driver, twos ...int) {
		e, g := openOn(t, driver, onCUDA(montgomery.Warp)), bigref.NewGenerator(1)
		var b testBatch
		for _, k := range twos {
			for _, expBits := range []int{33, 65, 2000} {
				for _, x := range []*big.Int{g.Modulus(k), g.Uniform(k), big.NewInt(-1), big.NewInt(2)} {
					b.x, b.y = append(b.x, x), append(b.y, g.Hard(expBits))
					b.m = append(b.m, new(big.Int).Lsh(big.NewInt(1), uint(k)))
				}
			}
		}
		b.check(t, e)
	}
	t.Run("emulator", func(t *testing.T) { check(t, emulator.New(t, emulator.Hopper()), 1, 2, 34, 35, 64, 65, 255) })
	t.Run("GPU", func(t *testing.T) {
		needGPU(t)
		check(t, device.CUDA{}, 1, 2, 34, 35, 64, 65, 255, 1024, 1025, 2047, 8191, 8200, 32767)
	})
}

// A kernel on residues declines a modulus whose odd part one of its primes divides.
func TestAnEvenModulusThatResiduesDecline(t *testing.T) {
	p := int64(1<<30 - 1)
	for !big.NewInt(p).ProbablyPrime(0) {
		p -= 2
	}
	recorder := launches.Record(emulator.New(t, emulator.Hopper()))
	e := openOn(t, recorder, onCUDA(montgomery.Tensor))
	testBatch{ints(3, 5), ints(77, 78), ints(p<<20, 1000)}.check(t, e)
	assert.EqualValues(t, 2, e.Stats().GPUItems)
	assert.Subset(t, recorder.TakeFamilies(), []string{"tensor", "even"})
}
