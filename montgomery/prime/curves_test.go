package prime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/cpu/cputest"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
	"github.com/montgpu/montgpu/kernels"
	"github.com/montgpu/montgpu/montgomery"
)

func plus(x, y *big.Int) *big.Int  { return new(big.Int).Add(x, y) }
func minus(x, y *big.Int) *big.Int { return new(big.Int).Sub(x, y) }

func timesModulo(n *big.Int, factors ...*big.Int) *big.Int {
	z := product(factors...)
	return z.Mod(z, n)
}

// orderAfter returns the order of k times the point, modulo a small prime. It counts the points of B·y² = x³ + A·x² + x,
// for the B that puts x = 2 on it.
func orderAfter(c bigref.Curve, k *big.Int) int64 {
	p, a := c.N.Int64(), 4*c.D.Int64()-2
	symbols := slices.Repeat([]int8{-1}, int(p))
	for y := range p/2 + 1 {
		symbols[y*y%p] = 1
	}
	symbols[0] = 0
	symbol := func(x int64) int64 { return int64(symbols[((x+a+p)*x+1)*x%p]) }
	order := p + 1
	for x := range p {
		order += symbol(x) * symbol(2)
	}
	for q, rest := int64(2), order; rest > 1; q++ {
		for ; rest%q == 0; rest /= q {
			if _, z := c.Multiple(product(k, big.NewInt(order/q))); z.Sign() == 0 {
				order /= q
			}
		}
	}
	return order
}

// inCall runs f as one call of the engine.
func inCall(t *testing.T, e *montgomery.Engine, f func(context.Context, *call) error) {
	t.Helper()
	require.NoError(t, perform(t.Context(), e, 0, f))
}

// finishCurves takes every curve of some searches, which share a queue, through all its stages.
func finishCurves(t *testing.T, e *montgomery.Engine, program *ecm.Program, searches ...*ecm.Search) map[*ecm.Search][]*ecm.Curve {
	finished := map[*ecm.Search][]*ecm.Curve{}
	take := func(drawn []*ecm.Search) {
		for _, s := range drawn {
			count := s.Finished(program)
			finished[s] = append(finished[s], s.Begun[:count]...)
			s.Take(count)
		}
	}
	queues := program.Queues(searches)
	require.Len(t, queues, 1)
	inCall(t, e, func(ctx context.Context, c *call) error {
		return c.core().Curves(ctx, queues[0], func() error {
			queues[0].Settle(take)
			return nil
		})
	})
	return finished
}

// advanceOnCPU takes a search's first curves about so many rounds on.
func advanceOnCPU(t *testing.T, program *ecm.Program, s *ecm.Search, curves, rounds int) {
	leg := program.Queues([]*ecm.Search{s})[0].Next(ecm.Wave{Curves: curves, Unit: 1, Rounds: rounds})
	require.NoError(t, cpu.New().RunCurves(t.Context(), leg))
}

// curveCase is so many curves on each of some multiples of the prime p.
type curveCase struct {
	p, b1, b2      int64
	count, numbers int
	// resumed has the CPU leave the first number's first curves inside stage 2, and its next ones inside stage 1.
	resumed bool
}

// check holds the curves' stage 1 against the oracle, and their stage 2 against their orders modulo p: the last
// of each number, and a sample. The first number has so many bits, and each begins with a run of ones.
func (c curveCase) check(t *testing.T, e *montgomery.Engine, bits int) {
	program, err := ecm.NewProgram(t.Context(), c.b1, c.b2)
	require.NoError(t, err)
	p, random := big.NewInt(c.p), bigref.NewGenerator(1)
	var searches []*ecm.Search
	for i := range c.numbers {
		n := minus(power(bits-i%8, -1), random.Uniform(bits/2))
		n.Sub(n, new(big.Int).Mod(minus(n, p), product(two, p)))
		searches = append(searches, &ecm.Search{N: n, FirstSigma: uint32(1<<32 - c.count*(i+1)), Count: c.count})
	}
	if c.resumed {
		advanceOnCPU(t, program, searches[0], c.count-1, ecm.StepRounds*(program.Steps*2/3))
		advanceOnCPU(t, program, searches[0], c.count/2, ecm.StepRounds*(program.Steps/3+1)+program.BlockRounds)
		require.Positive(t, searches[0].Begun[0].Bound)
		require.False(t, program.Finished(searches[0].Begun[0]))
	}
	finished := finishCurves(t, e, program, searches...)

	const last = 40
	due, seen := 0, 0
	for number, s := range searches {
		require.Len(t, finished[s], c.count)
		for i, curve := range finished[s] {
			require.Equal(t, s.FirstSigma+uint32(i), curve.Sigma)
			seen++
			isLast := i >= c.count-last && (number == 0 || number == c.numbers-1)
			if (isLast || seen%499 == 0) && c.checkCurve(t, curve) {
				due++
			}
		}
	}
	require.Positive(t, due, "no curve needs stage 2")
}

// checkCurve also reports whether the curve's stage 2 had to find p.
func (c curveCase) checkCurve(t *testing.T, curve *ecm.Curve) (due bool) {
	n, p, k, got := curve.N, big.NewInt(c.p), bigref.LCM(c.b1), &curve.Numbers
	x, z := bigref.NewCurve(curve.Sigma, n).Multiple(k)
	require.Equal(t, timesModulo(n, x, &got[ecm.Z]).String(), timesModulo(n, z, &got[ecm.X]).String(), "sigma %d", curve.Sigma)
	require.Equal(t, gcd(z, n).String(), gcd(&got[ecm.Z], n).String(), "sigma %d", curve.Sigma)
	require.NotZero(t, got[ecm.Product].Sign())

	order, found := orderAfter(bigref.NewCurve(curve.Sigma, p), k), timesModulo(p, &got[ecm.Product]).Sign() == 0
	isPrime := big.NewInt(order).ProbablyPrime(0)
	due = isPrime && order <= c.b2
	if due || isPrime && order > 2*c.b2 {
		require.Equal(t, due, found, "sigma %d leaves the order %d", curve.Sigma, order)
	}
	return due
}

// These have each stride of stage 2, and the last two have several blocks.
var (
	shortCurves  = curveCase{p: 10007, b1: 9, b2: 150, count: 19, numbers: 2}
	middleCurves = curveCase{p: 200003, b1: 100, b2: 13000, count: 37, numbers: 1, resumed: true}
	longCurves   = curveCase{p: 400009, b1: 100, b2: 70000, count: 19, numbers: 2, resumed: true}
)

func TestCurvesOnEveryMultiplier(t *testing.T) {
	cputest.Each(t, func(t *testing.T) {
		e := onCPU(t)
		for _, bits := range []int{58, 64, 250, 256, 1018, 4096} {
			shortCurves.check(t, e, bits)
		}
		middleCurves.check(t, e, 122)
		longCurves.check(t, e, 122)
	})
}

// onKernel runs a test with an engine that is to launch one kernel.
func onKernel(t *testing.T, driver device.Driver, k *kernels.Kernel, test func(*montgomery.Engine)) {
	strategy := batch.Warp
	if k.Residues > 0 {
		strategy = batch.Tensor
	}
	recorder := launches.Record(driver)
	e := open(t, ops.Config{Backend: engine.CUDA, Driver: recorder, Strategy: strategy})
	if devices, _ := driver.Devices(); !k.RunsOn(devices[0].Capability(), devices[0].SharedPerBlock) {
		t.Skip("the card cannot run it")
	}
	test(e)
	assert.Equal(t, []string{k.Name}, slices.DeleteFunc(recorder.Take(), func(name string) bool { return name == "convert" }))
}

func TestCurvesOnEveryKernel(t *testing.T) {
	for _, k := range slices.Concat(kernels.ECMOnWords, kernels.ECMOnResidues) {
		t.Run(fmt.Sprint("GPU/", k), func(t *testing.T) {
			t.Parallel()
			onKernel(t, device.CUDA{}, k, func(e *montgomery.Engine) {
				shortCurves.check(t, e, k.Bits-20)
				longCurves.check(t, e, k.Bits)
				curveCase{p: 10007, b1: 9, b2: 150, count: 70_001, numbers: 1}.check(t, e, k.Bits) // more than a wave
				curveCase{p: 10007, b1: 9, b2: 150, count: 70, numbers: 300}.check(t, e, k.Bits)
			})
		})
		t.Run(fmt.Sprint("emulator/", k), func(t *testing.T) {
			if testing.Short() {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			onKernel(t, emulator.New(t, emulator.Hopper()), k, func(e *montgomery.Engine) {
				curveCase{p: 10007, b1: 9, b2: 150, count: 2, numbers: 2}.check(t, e, k.Bits)
			})
		})
	}
}

// Which card takes which curves is left to chance, so the two are alike.
func TestCurvesInManyLaunchesOnTwoCards(t *testing.T) {
	launches := func(card emulator.Card) int {
		driver, k := emulator.New(t, card, card), kernels.ECMOnWords[0]
		onKernel(t, driver, k, func(e *montgomery.Engine) {
			curveCase{p: 10007, b1: 30, b2: 1400, count: 110, numbers: 10}.check(t, e, k.Bits)
		})
		assert.Positive(t, min(driver.Launches(0), driver.Launches(1)))
		return driver.Launches(0) + driver.Launches(1)
	}
	crawling := emulator.Small()
	crawling.ClockKHz = 2000
	assert.Greater(t, launches(crawling), 2*launches(emulator.Small()))
}

func TestAGPUTakesOverCurvesInBothStages(t *testing.T) {
	k := kernels.ECMOnWords[0]
	onKernel(t, emulator.New(t, emulator.Hopper()), k, func(e *montgomery.Engine) {
		curveCase{p: 200003, b1: 100, b2: 13000, count: 8, numbers: 1, resumed: true}.check(t, e, k.Bits)
	})
}

// The driver fails at its first load, which is enough to show what was wanted.
func TestAutoTakesResiduesWhereTheyAreQuicker(t *testing.T) {
	program, err := ecm.NewProgram(t.Context(), 11_000, 0)
	require.NoError(t, err)
	for _, c := range []struct {
		bits, numbers, curves int
		want                  string
	}{
		{250, 1, 10_000, "ecm-256"}, {1000, 1, 10_000, "ecm-1024-tensor"}, {2049, 1, 10_000, "ecm-3072-tensor"},
		{2000, 50, 96, "ecm-2048-tensor"}, {2000, 5000, 2, "ecm-2048"},
	} {
		var searches []*ecm.Search
		for i := range int64(c.numbers) {
			searches = append(searches, &ecm.Search{N: power(c.bits-1, 2*i+1), FirstSigma: 1, Count: c.curves})
		}
		driver := &refusingLoads{Driver: emulator.New(t, wholeHopper())}
		core := (*ops.Engine)(open(t, ops.Config{Backend: engine.CUDA, Driver: driver}))
		err := core.Do(t.Context(), func(ctx context.Context) error { return core.Curves(ctx, program.Queues(searches)[0], nil) })
		assert.ErrorContains(t, err, "ptx/"+c.want+".ptx", "%+v", c)
	}
}

func wholeHopper() emulator.Card {
	d := emulator.Hopper()
	d.Multiprocessors = 132
	return d
}

// refusingLoads fails every load with the first line of the module's PTX, which names it.
type refusingLoads struct{ device.Driver }

type refusingContext struct{ device.Context }

func (d *refusingLoads) Open(card cuda.Device) (device.Context, error) {
	c, err := d.Driver.Open(card)
	return refusingContext{c}, err
}

func (refusingContext) Load(ptx []byte) (cuda.Module, error) {
	recipe, _, _ := bytes.Cut(ptx, []byte("\n"))
	return 0, errors.New(string(recipe))
}
