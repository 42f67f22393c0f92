package montgomery_test

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
	"github.com/montgpu/montgpu/montgomery"
)

// recorded is an engine whose launches are noted.
type recorded struct {
	*montgomery.Engine
	*launches.Recorder
}

func record(t *testing.T, driver device.Driver, config montgomery.Config) recorded {
	recorder := launches.Record(driver)
	return recorded{openOn(t, recorder, config), recorder}
}

// onTensor requires that f launches the kernel that has Tensor's multiplier for tables of some size.
func (e recorded) onTensor(t *testing.T, bits int, f func()) {
	t.Helper()
	e.Take()
	f()
	require.Contains(t, e.Take(), fmt.Sprint("powers-", bits))
}

func needHopper(t *testing.T) {
	needGPU(t)
	devices, err := device.CUDA{}.Devices()
	require.NoError(t, err)
	if devices[0].Major != 9 {
		t.Skip("needs a GPU of compute capability 9.0")
	}
}

func ones(bits int) *big.Int {
	n := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	return n.Sub(n, big.NewInt(1))
}

// ofLargePrimes returns a product of the largest primes below 2^30, which a base of residues would like to have.
func ofLargePrimes(bits int) *big.Int {
	m := big.NewInt(1)
	for p := int64(1<<30 - 1); m.BitLen()+30 <= bits; p -= 2 {
		if big.NewInt(p).ProbablyPrime(0) {
			m.Mul(m, big.NewInt(p))
		}
	}
	return m
}

// checkExtremes raises the least and greatest residues to the least and greatest exponents.
func (r ring) checkExtremes(e *montgomery.Engine, bits int) {
	ctx, z := r.t.Context(), r.NewVector()
	greatest := new(big.Int).Sub(r.m, big.NewInt(1))
	ys := []*big.Int{ones(bits), new(big.Int), big.NewInt(1), r.Uniform(bits)}
	// Modulo a number of all ones, the first has the greatest Montgomery form.
	xs := []*big.Int{greatest, new(big.Int), r.Uniform(r.m.BitLen())}
	table, err := r.NewTable(ctx, montgomery.Ints(greatest), bits, 0)
	require.NoError(r.t, err)
	r.holds(z.ExpFixed(ctx, table, montgomery.Ints(ys...)), z, r.each(expMod, xs[:1], ys))
	r.holds(z.ExpFixed(ctx, table, montgomery.Secret(pack(ys, (bits+7)/8))), z, r.each(expMod, xs[:1], ys))

	var p products
	for i := range 12 {
		p.x = append(p.x, []*big.Int{xs[i%3]})
		p.y = append(p.y, []*big.Int{ys[i/3]})
		p.m = append(p.m, r.m)
	}
	p.check(ctx, r.t, e)
}

// sharing returns n products modulo m, of a base that all share for each true, and one of their own for each false.
func sharing(n int, m *big.Int, expBits int, shared ...bool) (p products) {
	g := bigref.NewGenerator(uint64(n))
	for i := range n {
		p.add(g, len(shared), m, expBits, i%2 == 0)
		for term := range shared {
			if shared[term] {
				p.x[i][term] = new(big.Int).Set(p.x[0][term])
			}
		}
	}
	return p
}

func TestTensorsTablesAtEverySize(t *testing.T) {
	shortest := map[int]int{512: 1, 1024: 513, 1536: 1025, 2048: 1537, 3072: 2049, 4096: 3073, 6144: 4097, 8192: 6145}
	for bits := range shortest {
		t.Run(fmt.Sprint("gpu/", bits), func(t *testing.T) {
			needHopper(t)
			t.Parallel()
			e := record(t, device.CUDA{}, onCUDA(montgomery.Tensor))
			for _, m := range []*big.Int{hardModulus(bits), ones(bits), ones(shortest[bits]), ofLargePrimes(bits)} {
				r := newRing(t, e.Engine, m)
				e.onTensor(t, bits, func() { r.checkTable(300, 70, 1000) })
				e.onTensor(t, bits, func() { r.checkExtremes(e.Engine, 70) })
			}
			e.onTensor(t, bits, func() { sharing(100, ones(bits), 70, false, false).check(t.Context(), t, e.Engine) })
		})
		// The self-test takes every path.
		t.Run(fmt.Sprint("emulator/", bits), func(t *testing.T) {
			if testing.Short() && bits > 512 {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			e := record(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Tensor))
			r := newRing(t, e.Engine, ones(bits))
			z, xs, ys := r.NewVector(), ints(-1), ints(3)
			table, err := r.NewTable(t.Context(), montgomery.Ints(xs...), 2, 0)
			require.NoError(t, err)
			e.onTensor(t, bits, func() { r.holds(z.ExpFixed(t.Context(), table, montgomery.Ints(ys...)), z, r.each(expMod, xs, ys)) })
		})
	}
}

func TestTensorsTablesAtTheExtremes(t *testing.T) {
	e := record(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Tensor))
	for _, m := range []*big.Int{ones(1), ones(2), ones(512), ofLargePrimes(512)} {
		e.onTensor(t, 512, func() { newRing(t, e.Engine, m).checkExtremes(e.Engine, 3) })
	}
}

func TestTensorsTablesOfEveryWindow(t *testing.T) {
	e := record(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Tensor))
	r := newRing(t, e.Engine, hardModulus(512))
	for _, window := range []int{2, 3, 4, 6} {
		e.onTensor(t, 512, func() { r.checkTable(5, 2*window+1, 3<<window/2+1) })
	}
}

// The emulated card is so slow that a launch takes one step.
func TestTensorsTablesInSeveralWavesAndLaunches(t *testing.T) {
	check := func(t *testing.T, driver device.Driver, n, expBits int) {
		e := record(t, driver, onCUDA(montgomery.Tensor))
		r := newRing(t, e.Engine, hardModulus(512))
		e.onTensor(t, 512, func() { r.checkTable(n, expBits, 3*expBits) })
		e.onTensor(t, 512, func() { sharing(n, r.m, expBits, false, true, false).check(t.Context(), t, e.Engine) })
	}
	t.Run("gpu", func(t *testing.T) {
		needHopper(t)
		t.Parallel()
		check(t, device.CUDA{}, 40_000, 20)
	})
	t.Run("emulator", func(t *testing.T) {
		if testing.Short() {
			t.Skip("takes too long for -short")
		}
		t.Parallel()
		card := emulator.Hopper()
		card.Multiprocessors, card.ClockKHz = 1, 10
		check(t, emulator.New(t, card), 270, 4)
	})
}

func TestMultiExpOfSharedBases(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, hard effort) {
		n := max(hard.many, 70)
		for _, shared := range [][]bool{{true, true, false}, {false, false, true}, {true, true}} {
			sharing(n, prime127, hard.expBits, shared...).check(t.Context(), t, e)
		}
		// A shared base that has no inverse fails only the products that need one.
		p := sharing(n, new(big.Int).Mul(prime127, big.NewInt(3)), hard.expBits, true, true, true)
		for _, x := range p.x {
			x[2] = big.NewInt(-6)
		}
		p.check(t.Context(), t, e)
		// All but the last share a base.
		p = sharing(n, prime127, hard.expBits, true, true)
		p.x[n-1][0] = big.NewInt(2)
		p.check(t.Context(), t, e)
	})
}

// uploads counts the bytes that go to a driver's cards.
type uploads struct {
	device.Driver
	bytes *int
}

type uploadsContext struct {
	device.Context
	bytes *int
}

func (u uploads) Open(d cuda.Device) (device.Context, error) {
	opened, err := u.Driver.Open(d)
	return uploadsContext{opened, u.bytes}, err
}

func (u uploadsContext) Upload(s cuda.Stream, to cuda.Ptr, from cuda.Pinned) error {
	*u.bytes += len(from)
	return u.Context.Upload(s, to, from)
}

func TestMultiExpSendsASharedBaseOnce(t *testing.T) {
	const n, width = 128, 32
	var sent int
	e := openOn(t, uploads{emulator.New(t, emulator.Hopper()), &sent}, onCUDA(montgomery.Warp))
	bytesFor := func(shared ...bool) int {
		sent = 0
		sharing(n, prime127, 9, shared...).check(t.Context(), t, e)
		return sent
	}
	bytesFor(false, false) // this has the self-test in it
	require.InDelta(t, n*width, bytesFor(false, false)-bytesFor(true, false), 10*width)
}

func TestWarpStandsInForTensorsTables(t *testing.T) {
	tight := onCUDA(montgomery.Tensor)
	tight.MemoryLimit = 1 << 20
	for name, c := range map[string]struct {
		card   emulator.Card
		config montgomery.Config
	}{
		"another strategy": {emulator.Hopper(), onCUDA(montgomery.Coarse)},
		"little memory":    {emulator.Hopper(), tight},
		"a short program":  {emulator.Hopper(), onCUDA(montgomery.Auto)},
	} {
		t.Run(name, func(t *testing.T) {
			e := record(t, emulator.New(t, c.card), c.config)
			newRing(t, e.Engine, hardModulus(512)).checkExtremes(e.Engine, 3)
			require.Equal(t, []string{"resident"}, e.TakeFamilies())
		})
	}
}

// On a card this slow, Tensor saves more than its set-up costs.
func TestAutoTakesTensorsTablesWhereTheyPay(t *testing.T) {
	card := emulator.Hopper()
	card.ClockKHz = 1
	e := record(t, emulator.New(t, card), onCUDA(montgomery.Auto))
	r := newRing(t, e.Engine, hardModulus(1024))
	e.onTensor(t, 1024, func() { sharing(3, r.m, 12, false).check(t.Context(), t, e.Engine) })
}

func TestTraceHidesTheSecretsOfTensorsTables(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	e := record(t, driver, onCUDA(montgomery.Tensor))
	r := newRing(t, e.Engine, hardModulus(512))
	trace := func(base montgomery.Packed, y montgomery.Numbers) []string {
		z := r.NewVector()
		table, err := r.NewTable(t.Context(), montgomery.Secret(base), 8, 2<<10)
		require.NoError(t, err)
		e.onTensor(t, 512, func() { require.NoError(t, z.ExpFixed(t.Context(), table, y)) })
		require.NoError(t, errors.Join(z.Close(), table.Close()))
		return driver.TakeTrace()
	}
	base, y := noise(1, 1, 64), noise(2, 11, 1)
	trace(base, montgomery.Secret(y))
	want := trace(base, montgomery.Secret(y))
	for _, b := range []byte{0, 0xff} {
		require.Equal(t, want, trace(filled(b, 1, 64), montgomery.Secret(filled(b, 11, 1))))
	}

	// A public exponent shows, and a secret base still does not.
	public := func(base, y byte) []string { return trace(filled(base, 1, 64), montgomery.Public(filled(y, 11, 1))) }
	public(0, 0x81)
	require.Equal(t, public(0, 0x81), public(0xff, 0x81))
	require.False(t, slices.Equal(public(0, 0x81), public(0, 0x82)))
}

func TestTensorsTablesAreRefusedIfTheirSecretPathIsFaulty(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(_, text string) string { return strings.Replace(text, "<< digit % 4 * 8", "<< digit % 2 * 8", 1) }
	r := newRing(t, openOn(t, driver, onCUDA(montgomery.Tensor)), prime127)
	table, err := r.NewTable(t.Context(), montgomery.Ints(ints(2)...), 4, 0)
	require.NoError(t, err)
	require.ErrorIs(t, r.NewVector().ExpFixed(t.Context(), table, montgomery.Ints(ints(1)...)), montgomery.ErrSelfTest)
}

func TestATableOfANegativeBase(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r := newRing(t, e, prime127)
		z, ys := r.NewVector(), ints(0, 1, 2, 0x55, 0xfe)
		for _, base := range []montgomery.Numbers{montgomery.Ints(ints(-3)...), montgomery.Integers(-3)} {
			table, err := r.NewTable(t.Context(), base, 8, 16*32)
			require.NoError(t, err)
			r.holds(z.ExpFixed(t.Context(), table, montgomery.Ints(ys...)), z, r.each(expMod, ints(-3), ys))
		}
	})
}
