package prime

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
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

// textbookCurve is a curve's arithmetic on math/big, as an oracle.
type textbookCurve struct{ n, d *big.Int }

func curveOf(sigma uint32, n *big.Int) textbookCurve {
	d := new(big.Int).ModInverse(power(32, 0), n)
	return textbookCurve{n, d.Mod(d.Mul(d, big.NewInt(int64(sigma))), n)}
}

func plus(x, y *big.Int) *big.Int  { return new(big.Int).Add(x, y) }
func minus(x, y *big.Int) *big.Int { return new(big.Int).Sub(x, y) }

func (c textbookCurve) times(factors ...*big.Int) *big.Int {
	z := product(factors...)
	return z.Mod(z, c.n)
}

// multiple returns X and Z of k times the point with x = 2.
func (c textbookCurve) multiple(k *big.Int) (x, z *big.Int) {
	points := [2][2]*big.Int{{one, new(big.Int)}, {two, one}}
	for i := k.BitLen() - 1; i >= 0; i-- {
		p, q := points[k.Bit(i)], points[1-k.Bit(i)]
		u, v := minus(c.times(p[0], q[0]), c.times(p[1], q[1])), minus(c.times(p[0], q[1]), c.times(p[1], q[0]))
		points[1-k.Bit(i)] = [2]*big.Int{c.times(u, u), c.times(two, v, v)}
		u, v = minus(p[0], p[1]), c.times(big.NewInt(4), p[0], p[1])
		w := c.times(u, plus(p[0], p[1]))
		points[k.Bit(i)] = [2]*big.Int{c.times(w, w), c.times(v, plus(c.times(u, u), c.times(c.d, v)))}
	}
	return points[0][0], points[0][1]
}

// orderAfter returns the order of k times the point, modulo a small prime. It counts the points of B·y² = x³ + A·x² + x,
// for the B that puts x = 2 on it.
func (c textbookCurve) orderAfter(k *big.Int) int64 {
	p, a := c.n.Int64(), 4*c.d.Int64()-2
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
			if _, z := c.multiple(product(k, big.NewInt(order/q))); z.Sign() == 0 {
				order /= q
			}
		}
	}
	return order
}

func leastCommonMultiple(bound int64) *big.Int {
	k := big.NewInt(1)
	for i := range bound {
		next := big.NewInt(i + 1)
		k.Mul(k, next.Div(next, gcd(k, next)))
	}
	return k
}

// curveCase is some curves modulo a multiple of the prime p.
type curveCase struct {
	p, b1, b2 int64
	count     int
}

// check holds each curve's stage 1 against the oracle, and the stage 2 of the last ones against their orders modulo p.
// The number has so many bits, and begins with a run of ones.
func (c curveCase) check(t *testing.T, e *montgomery.Engine, bits int) {
	p := big.NewInt(c.p)
	n := minus(power(bits, -1), bigref.NewGenerator(1).Uniform(bits/2))
	n.Sub(n, new(big.Int).Mod(minus(n, p), product(two, p)))

	plan, err := ecm.NewPlan(t.Context(), c.b1, c.b2)
	require.NoError(t, err)
	var results []ecm.Result
	job := &ecm.Job{Plan: plan, N: n, FirstSigma: uint32(1<<32 - c.count), Advance: func(int) {}}
	job.Take = func(first int, more []ecm.Result) bool {
		assert.Len(t, results, first)
		results = append(results, more...)
		return true
	}
	core := (*ops.Engine)(e)
	require.NoError(t, core.Do(t.Context(), func(ctx context.Context) error { return core.Curves(ctx, job, c.count) }))
	require.Len(t, results, c.count)

	const last = 40
	k, due := leastCommonMultiple(c.b1), 0
	for i := range results {
		if i < c.count-last && i%499 != 0 {
			continue
		}
		sigma, got := job.FirstSigma+uint32(i), &results[i]
		curve := curveOf(sigma, n)
		x, z := curve.multiple(k)
		require.Equal(t, curve.times(x, &got.Z).String(), curve.times(z, &got.X).String(), "sigma %d", sigma)
		require.Equal(t, gcd(z, n).String(), gcd(&got.Z, n).String(), "sigma %d", sigma)

		order, found := curveOf(sigma, p).orderAfter(k), new(big.Int).Mod(&got.Product, p).Sign() == 0
		if prime := big.NewInt(order).ProbablyPrime(0); prime && order <= c.b2 {
			require.True(t, found, "sigma %d leaves the order %d", sigma, order)
			due++
		} else if prime && order > 2*c.b2 {
			require.False(t, found, "sigma %d leaves the order %d", sigma, order)
		}
		require.NotZero(t, curve.times(&got.Product).Sign())
	}
	require.Positive(t, due, "no curve needs stage 2")
}

// These have each stride of stage 2, and the last two have several blocks.
var (
	shortCurves  = curveCase{p: 10007, b1: 9, b2: 150, count: 37}
	middleCurves = curveCase{p: 200003, b1: 100, b2: 13000, count: 37}
	longCurves   = curveCase{p: 400009, b1: 100, b2: 70000, count: 37}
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
				shortCurves.check(t, e, k.Bits-100)
				longCurves.check(t, e, k.Bits)
				curveCase{p: 10007, b1: 9, b2: 150, count: 70_001}.check(t, e, k.Bits) // more than a wave
			})
		})
		t.Run(fmt.Sprint("emulator/", k), func(t *testing.T) {
			if testing.Short() {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			onKernel(t, emulator.New(t, emulator.Hopper()), k, func(e *montgomery.Engine) {
				curveCase{p: 10007, b1: 9, b2: 150, count: 3}.check(t, e, k.Bits)
			})
		})
	}
}

func TestCurvesInManyLaunchesOnTwoCards(t *testing.T) {
	crawling := emulator.Small()
	crawling.ClockKHz = 2000
	driver, k := emulator.New(t, emulator.Hopper(), crawling), kernels.ECMOnWords[0]
	onKernel(t, driver, k, func(e *montgomery.Engine) {
		curveCase{p: 10007, b1: 30, b2: 1400, count: 1100}.check(t, e, k.Bits)
	})
	assert.Greater(t, driver.Launches(1), driver.Launches(0))
}
