package montgomery_test

import (
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

func TestAForcedChoiceThatCannotServeSaysWhy(t *testing.T) {
	volta := emulator.Small()
	volta.Major, volta.Minor = 7, 0
	for cause, c := range map[string]struct {
		card   emulator.Card
		config montgomery.Config
		bits   int
	}{
		"needs compute capability 8.0": {volta, onCUDA(montgomery.Fine), 256},
		"up to 8192 bits":              {emulator.Hopper(), onCUDA(montgomery.Tensor), 8193},
		"up to 4096 bits":              {emulator.Small(), montgomery.Config{Strategy: montgomery.Tensor}, 4097},
		"a CPU has no warp strategy":   {emulator.Hopper(), montgomery.Config{Backend: montgomery.CPU, Strategy: montgomery.Warp}, 256},
	} {
		e, b := openOn(t, emulator.New(t, c.card), c.config), newBatch(1, c.bits, 2)
		_, err := e.ModExp(t.Context(), b.x, b.y, b.m)
		require.ErrorIs(t, err, montgomery.ErrUnsupported)
		assert.ErrorContains(t, err, cause)
		_, planErr := e.Plan(montgomery.Shape{Count: 1, ModulusBits: c.bits, ExponentBits: 2})
		assert.Equal(t, err, planErr)
	}
}

// Base A has the largest primes below 2^30, and base B those below 2^30 - 2^16.
// A system for one modulus skips those that divide it.
func TestTensorServesModuliThatItsPrimesDivide(t *testing.T) {
	const base = 20 // primes, at 512 bits
	var primes []*big.Int
	for p := int64(1<<30 - 1); len(primes) < 4*base; p -= 2 {
		if len(primes) == base {
			p = min(p, 1<<30-1<<16-1)
		}
		if big.NewInt(p).ProbablyPrime(0) {
			primes = append(primes, big.NewInt(p))
		}
	}
	product := func(indices ...int) *big.Int {
		m := big.NewInt(1)
		for _, i := range indices {
			m.Mul(m, primes[i])
		}
		return m
	}
	b := newBatch(6, 512, 5)
	copy(b.m, []*big.Int{
		product(0), product(base-1, base-1), product(base + 3), product(1, base+1, 2*base+1),
		product(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
	})
	check := func(t *testing.T, driver device.Driver) {
		e := openOn(t, slowClock{driver}, onCUDA(montgomery.Tensor))
		b.check(t, e)
		for _, m := range b.m[3:5] {
			testBatch{b.x, b.y, []*big.Int{m}}.check(t, e)
		}
		assert.Zero(t, e.Stats().CPUItems)
	}
	t.Run("emulator", func(t *testing.T) { check(t, emulator.New(t, emulator.Hopper())) })
	t.Run("small", func(t *testing.T) { check(t, emulator.New(t, emulator.Small())) })
	t.Run("GPU", func(t *testing.T) {
		needGPU(t)
		check(t, device.CUDA{})
	})
}

// A stranger can send a modulus with many factors among the primes of a kernel on residues.
func TestAnAwkwardModulusTakesOneMorePass(t *testing.T) {
	awkward := new(big.Int).SetBytes(tensorMultiple(64).Data)
	driver := emulator.New(t, emulator.Hopper())
	e, b := openOn(t, driver, onCUDA(montgomery.Tensor)), newBatch(3, 512, 5)
	launchesOfARun := func() int {
		b.check(t, e) // which sets the kernels up
		before := driver.Launches(0)
		b.check(t, e)
		return driver.Launches(0) - before
	}
	ordinary := launchesOfARun()
	b.m[1] = awkward
	assert.Equal(t, ordinary+1, launchesOfARun())
	assert.EqualValues(t, 4*len(b.x), e.Stats().GPUItems)
}

// A block takes 64 more items each time that a batch passes 64 more for each multiprocessor.
func TestTensorsBlocksGrowWithTheBatch(t *testing.T) {
	check := func(t *testing.T, driver device.Driver, sizes ...int) {
		devices, err := device.Find(driver, nil)
		need.Or(t, "gpu", err)
		e := openOn(t, driver, onCUDA(montgomery.Tensor))
		for _, bits := range sizes {
			for step := 1; step <= 3; step++ {
				b := newBatch(64*step*devices[0].Multiprocessors+1, bits, 2)
				b.check(t, e)
				testBatch{b.x, b.y, b.m[:1]}.check(t, e)
			}
		}
	}
	t.Run("emulator", func(t *testing.T) {
		if testing.Short() {
			t.Skip("takes too long for -short")
		}
		check(t, emulator.New(t, emulator.Hopper()), 512)
	})
	t.Run("GPU", func(t *testing.T) { check(t, device.CUDA{}, 512, 1024, 1536, 2048) })
}

func TestAutoFollowsTheShapeOfABatch(t *testing.T) {
	h100 := emulator.Hopper()
	h100.Multiprocessors = 132
	for _, c := range []struct {
		count, bits int
		want        montgomery.Strategy
	}{
		{1, 2048, montgomery.Fine}, {100, 8192, montgomery.Fine}, {50_000_000, 256, montgomery.Coarse},
		{5_000_000, 2048, montgomery.Tensor}, {1_000_000, 8192, montgomery.Tensor}, {4000, 256, montgomery.Warp},
	} {
		e := openOn(t, emulator.New(t, h100), onCUDA(montgomery.Auto))
		// Long exponents outweigh the time to compile a kernel.
		plan, err := e.Plan(montgomery.Shape{Count: c.count, ModulusBits: c.bits, ExponentBits: 1 << 20})
		require.NoError(t, err)
		assert.Equal(t, c.want, plan.Strategy, "%+v", c)
		assert.Positive(t, plan.Estimate)
	}
}

func TestAutoDoesNotPutOffWhatAnotherEngineHasSetUp(t *testing.T) {
	h100 := emulator.Hopper()
	h100.Multiprocessors = 132
	driver := emulator.New(t, h100)
	e, other := openOn(t, driver, onCUDA(montgomery.Auto)), openOn(t, driver, onCUDA(montgomery.Coarse))
	b := newBatch(1, 256, 2)
	b.check(t, e)
	strategy := func() montgomery.Strategy {
		plan, err := e.Plan(montgomery.Shape{Count: 200_000, ModulusBits: 256, ExponentBits: 2048})
		require.NoError(t, err)
		return plan.Strategy
	}
	assert.NotEqual(t, montgomery.Coarse, strategy())
	b.check(t, other)
	assert.Equal(t, montgomery.Coarse, strategy())
	require.NoError(t, other.Close())
	assert.NotEqual(t, montgomery.Coarse, strategy())
}

func TestAutoDoesNotStartAGPUForASmallBatch(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	opened := failAt(driver, "Open", 0, nil)
	newBatch(10, 1024, 1024).check(t, openOn(t, driver, montgomery.Config{}))
	assert.Zero(t, opened.Load())
}

func TestPlanNeverExpectsMoreItemsSooner(t *testing.T) {
	for _, e := range []*montgomery.Engine{openCPU(t, montgomery.Config{}), openOn(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Auto))} {
		for _, shape := range []montgomery.Shape{
			{Operation: montgomery.OpModMul, ModulusBits: 1},
			{ModulusBits: 2048, ExponentBits: 2048, OneModulus: true},
			{Operation: montgomery.OpModExpSecret, ModulusBits: montgomery.MaxModulusBits, ExponentBits: 1 << 20},
		} {
			var last time.Duration
			for shift := 42; shift >= 0; shift -= 6 {
				shape.Count = math.MaxInt >> shift
				plan, err := e.Plan(shape)
				require.NoError(t, err)
				require.GreaterOrEqual(t, plan.Estimate, max(1, last), "%+v", shape)
				last = plan.Estimate
			}
			assert.Greater(t, last, 100*365*24*time.Hour, "%+v", shape)
		}
	}
}

func TestPlanRefusesWhatIsNoBatch(t *testing.T) {
	e := openCPU(t, montgomery.Config{MaxModulusBits: 512})
	_, err := e.Plan(montgomery.Shape{ModulusBits: 256})
	require.ErrorIs(t, err, montgomery.ErrInvalid)
	_, err = e.Plan(montgomery.Shape{Count: 1, ModulusBits: 513})
	require.ErrorIs(t, err, montgomery.ErrTooLarge)
}
