package montgomery_test

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

func TestVectorsRefuseBadCalls(t *testing.T) {
	e := openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU, MaxModulusBits: 200, MaxExponentBits: 64})
	r, other, ctx := newRing(t, e, prime127), newRing(t, e, prime127), t.Context()
	z, three, secret, closed := r.public(ints(1, 2)...), r.public(ints(1, 2, 3)...), r.secret(ints(5)...), r.public(ints(1)...)
	require.NoError(t, closed.Close())
	two := montgomery.Ints(ints(2)...)
	modulus := func(m *big.Int) error { _, err := e.NewModulus(ctx, m); return err }
	table := func(base montgomery.Numbers, bits int, maxBytes int64) error {
		_, err := r.NewTable(ctx, base, bits, maxBytes)
		return err
	}
	secretTable, err := r.NewTable(ctx, montgomery.Secret(filled(3, 1, 4)), 8, 0)
	require.NoError(t, err)
	_, unequal := z.Equal(ctx, three)

	for want, errs := range map[error][]error{
		montgomery.ErrNil:         {modulus(nil), table(montgomery.Ints(nil), 8, 0)},
		montgomery.ErrModulus:     {modulus(new(big.Int)), modulus(big.NewInt(-3))},
		montgomery.ErrEvenModulus: {modulus(big.NewInt(4))},
		montgomery.ErrMixedModuli: {z.Mul(ctx, z, other.public(ints(1)...)), other.NewVector().ExpFixed(ctx, secretTable, two)},
		montgomery.ErrClosed:      {z.Add(ctx, z, closed), closed.Set(ctx, two), closed.Err()},
		montgomery.ErrSecret: {
			z.Inverse(ctx, secret), z.Exp(ctx, secret, montgomery.Ints(ints(1, -1)...)), z.ExpFixed(ctx, secretTable, montgomery.Ints(ints(-1)...)),
		},
		montgomery.ErrTooLarge: {
			modulus(hardModulus(201)), table(two, 65, 0), table(two, 64, 100),
			z.Exp(ctx, z, montgomery.Secret(filled(0, 1, 9))), z.Set(ctx, montgomery.Secret(filled(0, 1, montgomery.MaxOperandBits/8+1))),
		},
		montgomery.ErrInvalid: {
			unequal, z.Sub(ctx, z, three), z.Exp(ctx, z, montgomery.Ints(ints(1, 2, 3)...)), z.Gather(ctx, z, []int{0, 2}), z.Gather(ctx, z, []int{-1}),
			z.Square(ctx, nil), z.Square(ctx, r.NewVector()), z.Square(ctx, &montgomery.Vector{}), z.ExpFixed(ctx, nil, two),
			(*montgomery.Vector)(nil).Set(ctx, two), (*montgomery.Modulus)(nil).NewVector().Err(),
			z.Set(ctx, montgomery.Public(montgomery.Packed{})), z.Set(ctx, montgomery.Secret(montgomery.Packed{Data: make([]byte, 3), Width: 2})),
			z.Bytes(ctx, filled(0, 2, 15)), z.Bytes(ctx, filled(0, 3, 16)), z.Bytes(ctx, montgomery.Packed{}),
			table(montgomery.Ints(), 8, 0), table(two, 0, 0), table(two, 8, -1),
		},
	} {
		for i, err := range errs {
			require.ErrorIs(t, err, want, "call %d", i)
		}
	}
	r.holds(nil, z, ints(1, 2))
	r.holds(z.ExpFixed(ctx, secretTable, montgomery.Ints(ints(0)...)), z, ints(1))
	require.True(t, z.IsSecret())
}

func TestClosingAnOwnerClosesWhatItOwns(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r, ctx := newRing(t, e, prime127), t.Context()
		x := r.secret(ints(1, 2)...)
		table, err := r.NewTable(ctx, montgomery.Ints(ints(2)...), 4, 0)
		require.NoError(t, err)
		require.NoError(t, r.Close())
		require.Zero(t, e.Stats().DeviceBytes)
		require.ErrorIs(t, x.Square(ctx, x), montgomery.ErrClosed)
		require.Zero(t, x.Len())
		require.NoError(t, errors.Join(x.Close(), table.Close(), r.Close()))

		r = newRing(t, e, prime127)
		x = r.secret(ints(1, 2)...)
		require.NoError(t, e.Close())
		require.Zero(t, e.Stats().DeviceBytes+e.Stats().PinnedBytes)
		require.ErrorIs(t, x.Square(ctx, x), montgomery.ErrClosed)
		_, err = e.NewModulus(ctx, prime127)
		require.ErrorIs(t, err, montgomery.ErrClosed)
		require.NoError(t, errors.Join(x.Close(), r.Close()))
	})
}

func TestAStepThatOutlastsItsModulusLeavesNoMemory(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		r := newRing(t, e, prime127)
		closing := func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
			require.NoError(t, r.Close())
			return ring.Apply(ctx, resident.Multiply, x.Len(), x, x)
		}
		z, x := r.NewVector(), r.secret(ints(1, 2)...)
		require.ErrorIs(t, r.Chain(t.Context(), func(do *montgomery.Steps) { scheme.Run(do, z, x, closing) }), montgomery.ErrClosed)
		require.Zero(t, e.Stats().DeviceBytes)
	})
}

// Steps on shared vectors race with each other, and then with each kind of Close.
func TestVectorsAreSafeForConcurrentUse(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		for round := range 3 {
			r, ctx := newRing(t, e, prime127), t.Context()
			signs := r.public(ints(1, -1, 1)...)
			var workers, warm sync.WaitGroup
			for range 4 {
				warm.Add(1)
				workers.Go(func() {
					own, warmed := r.NewVector(), sync.OnceFunc(warm.Done)
					defer warmed()
					for {
						err := errors.Join(signs.Mul(ctx, signs, signs), own.Square(ctx, signs))
						got, readErr := own.Ints(ctx)
						if err = errors.Join(err, readErr); err != nil {
							assert.ErrorIs(t, err, montgomery.ErrClosed)
							return
						}
						assert.Equal(t, "1", got[1].String())
						warmed()
					}
				})
			}
			warm.Wait()
			require.NoError(t, []func() error{signs.Close, r.Close, e.Close}[round]())
			workers.Wait()
		}
	})
}

func TestVectorsCountInStats(t *testing.T) {
	e := openOn(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Auto))
	x := newRing(t, e, prime127).public(big.NewInt(1), nil, big.NewInt(3))
	before := e.Stats()
	require.Positive(t, before.DeviceBytes)
	require.NoError(t, x.Square(t.Context(), x))
	require.EqualValues(t, 2, e.Stats().GPUItems-before.GPUItems)
	require.Greater(t, e.Stats().KernelTime, before.KernelTime)
	require.Zero(t, e.Stats().CPUItems)
}

func TestVectorsShareTheMemoryLimitWithBatches(t *testing.T) {
	const limit = 64 << 10
	var e *montgomery.Engine
	driver, config := emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Warp)
	driver.Hook = func(string, int) error {
		if e != nil {
			assert.LessOrEqual(t, e.Stats().DeviceBytes, int64(limit))
		}
		return nil
	}
	config.MemoryLimit = limit
	e = openOn(t, driver, config)
	r, ctx, b := newRing(t, e, prime127), t.Context(), newBatch(40, 256, 5)

	// The batch's buffer takes the whole limit, and gives way.
	b.check(t, e)
	xs, ys := r.residues(600), r.exponents(600, 3)
	x, z := r.public(xs...), r.NewVector()
	r.holds(z.Exp(ctx, x, montgomery.Ints(ys...)), z, r.each(expMod, xs, ys))
	b.check(t, e)
	var p products
	p.add(bigref.NewGenerator(1), 200, prime127, 12, true)
	p.check(ctx, t, e)

	err := z.Gather(ctx, x, make([]int, 1000))
	require.ErrorIs(t, err, montgomery.ErrOutOfMemory)
	require.ErrorContains(t, err, "of the limit of 65536")
	r.holds(nil, z, r.each(expMod, xs, ys))
	require.NoError(t, z.Close())
	r.holds(x.Gather(ctx, x, make([]int, 800)), x, slices.Repeat(xs[:1], 800))
}

// Several small items take as much scratch as one, so fewer of them are no answer to a lack of it.
func TestExpEndsHoweverLittleMemoryIsLeft(t *testing.T) {
	var full atomic.Bool
	var refused atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	driver := emulator.New(t, emulator.Hopper())
	driver.Hook = func(call string, _ int) error {
		if call != "Alloc" || !full.Load() {
			return nil
		}
		if refused.Add(1) > 1000 {
			cancel()
		}
		return &cuda.Error{Call: call, Code: cuda.CodeOutOfMemory}
	}
	r := newRing(t, openOn(t, driver, onCUDA(montgomery.Warp)), prime127)
	xs, ys := r.residues(5), ints(0xfff)
	x := r.public(xs...)
	// This leaves a spare for the next result, so that only the kernel's scratch is wanting.
	require.NoError(t, x.Gather(ctx, x, []int{0, 1, 2, 3, 4}))

	full.Store(true)
	require.ErrorIs(t, x.Exp(ctx, x, montgomery.Ints(ys...)), montgomery.ErrOutOfMemory)
	full.Store(false)
	r.holds(x.Exp(ctx, x, montgomery.Ints(ys...)), x, r.each(expMod, xs, ys))
}

// Each driver call of each step fails in turn, or cancels the step.
func TestAStepThatFailsLeavesItsReceiver(t *testing.T) {
	var (
		countdown atomic.Int64
		cancel    context.CancelFunc
		fault     error
	)
	driver := emulator.New(t, emulator.Hopper())
	driver.Hook = func(call string, _ int) error {
		// A stream that cannot be emptied loses the card.
		if call != "Synchronize" && call != "Free" && countdown.Add(-1) == 0 {
			if fault == nil {
				cancel()
			}
			return fault
		}
		return nil
	}
	r := newRing(t, openOn(t, driver, onCUDA(montgomery.Warp)), prime127)
	xs, before := ints(2, 3, 4), ints(7)
	x, secret := r.public(xs...), r.secret(xs...)
	r.holds(x.Exp(t.Context(), x, montgomery.Ints(ints(1)...)), x, xs)
	for _, c := range []struct {
		step func(context.Context, *montgomery.Vector) error
		want []*big.Int
	}{
		{func(ctx context.Context, z *montgomery.Vector) error { return z.Set(ctx, montgomery.Ints(xs...)) }, xs},
		{func(ctx context.Context, z *montgomery.Vector) error { return z.Product(ctx, secret) }, ints(24)},
		{func(ctx context.Context, z *montgomery.Vector) error {
			return z.Exp(ctx, secret, montgomery.Ints(xs[0]))
		}, ints(4, 9, 16)},
		{func(ctx context.Context, z *montgomery.Vector) error { return z.Inverse(ctx, x) }, r.each(expMod, xs, ints(-1))},
	} {
		for want, injected := range map[error]error{montgomery.ErrLaunch: &cuda.Error{Call: "test", Code: 1}, context.Canceled: nil} {
			fault = injected
			for call, struck := int64(1), true; struck; call++ {
				z := r.public(before...)
				var ctx context.Context
				ctx, cancel = context.WithCancel(t.Context())
				countdown.Store(call)
				err := c.step(ctx, z)
				struck = countdown.Swap(-1) <= 0
				cancel()
				if err != nil {
					require.ErrorIs(t, err, want)
					r.holds(nil, z, before)
				} else {
					r.holds(nil, z, c.want)
				}
				require.NoError(t, z.Close())
			}
		}
	}
}

func TestVectorsAfterALostContext(t *testing.T) {
	const illegalAddress = 700
	var lose atomic.Bool
	driver := emulator.New(t, emulator.Hopper())
	driver.Hook = func(string, int) error {
		if lose.Load() {
			return &cuda.Error{Call: "test", Code: illegalAddress}
		}
		return nil
	}
	e := openOn(t, driver, montgomery.Config{Strategy: montgomery.Warp})
	r := newRing(t, e, prime127)
	x := r.secret(ints(2)...)
	lose.Store(true)
	var p products
	p.add(r.Generator, 3, prime127, 9, true)
	p.check(t.Context(), t, e)
	require.EqualValues(t, 1, e.Stats().Fallbacks)

	var fault *montgomery.DeviceError
	require.ErrorAs(t, x.Square(t.Context(), x), &fault)
	require.Equal(t, montgomery.ErrContextLost, fault.Kind)
	require.NoError(t, r.Close())
	r = newRing(t, e, prime127)
	x = r.public(ints(3)...)
	r.holds(x.Exp(t.Context(), x, montgomery.Ints(ints(2)...)), x, ints(9))
	require.EqualValues(t, 2, e.Stats().Fallbacks)
}

func TestALongStepIsCancelled(t *testing.T) {
	r := newRing(t, openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU}), hardModulus(32768))
	x, y := r.public(ints(3)...), r.Uniform(montgomery.MaxOperandBits)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, x.Exp(ctx, x, montgomery.Ints(y)), context.DeadlineExceeded)
	r.holds(nil, x, ints(3))
}

func TestAFaultyResidentKernelIsNotUsed(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(_, text string) string { return strings.Replace(text, "minus & (item.lane == 0)", "0", 1) }
	_, err := openOn(t, driver, onCUDA(montgomery.Auto)).NewModulus(t.Context(), prime127)
	require.ErrorIs(t, err, montgomery.ErrSelfTest)
}

func TestVectorsExponentiateByEveryStrategy(t *testing.T) {
	awkward := new(big.Int).SetBytes(tensorMultiple(32).Data)
	check := func(t *testing.T, driver device.Driver, strategy montgomery.Strategy, n int, moduli ...*big.Int) {
		e := openOn(t, driver, onCUDA(strategy))
		for _, m := range moduli {
			r := newRing(t, e, m)
			xs, ys, z := r.residues(n), r.exponents(n, 9), r.NewVector()
			r.holds(z.Exp(t.Context(), r.public(xs...), montgomery.Ints(ys...)), z, r.each(expMod, xs, ys))
			r.holds(z.Exp(t.Context(), r.secret(xs...), montgomery.Ints(ys[0])), z, r.each(expMod, xs, ys[:1]))
			for _, y := range ys {
				y.Abs(y)
			}
			r.holds(z.Exp(t.Context(), r.public(xs...), montgomery.Secret(pack(ys, 2))), z, r.each(expMod, xs, ys))
		}
	}
	for _, strategy := range []montgomery.Strategy{montgomery.Auto, montgomery.Coarse, montgomery.Fine, montgomery.Tensor} {
		t.Run("gpu/"+strategy.String(), func(t *testing.T) {
			needGPU(t)
			t.Parallel()
			check(t, device.CUDA{}, strategy, map[bool]int{false: 300, true: 5}[testing.Short()], awkward, hardModulus(1024))
		})
		t.Run("emulator/"+strategy.String(), func(t *testing.T) {
			if testing.Short() {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			check(t, emulator.New(t, emulator.Small()), strategy, 3, awkward)
		})
	}
}

// On a card this slow, a launch takes one wave of items through one digit.
func TestLongStepsAreCutIntoLaunches(t *testing.T) {
	card := emulator.Hopper()
	card.ClockKHz = 10
	driver := emulator.New(t, card)
	e := openOn(t, driver, onCUDA(montgomery.Warp))
	r := newRing(t, e, prime127)
	x, before := r.public(r.residues(130)...), driver.Launches(0)
	require.NoError(t, x.Square(t.Context(), x))
	require.Equal(t, 3, driver.Launches(0)-before)

	r.checkArithmetic(70)
	r.checkTable(70, 5, 12)
	r.checkPowers(70, 5)
	var p products
	for range 70 {
		p.add(r.Generator, 2, prime127, 5, false)
	}
	p.check(t.Context(), t, e)
}

func TestVectorsLargerThanOneCopy(t *testing.T) {
	needGPU(t)
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	const n, width = 50_000, 512
	r := newRing(t, openOn(t, device.CUDA{}, onCUDA(montgomery.Warp)), new(big.Int).SetBytes(filled(0xff, 1, width).Data))
	want, got := noise(1, n, width), filled(0, n, width)
	x := r.vector(montgomery.Secret(want))
	require.NoError(t, errors.Join(x.Exp(t.Context(), x, montgomery.Ints(ints(1)...)), x.Bytes(t.Context(), got)))
	require.True(t, bytes.Equal(want.Data, got.Data))
}

// These have a whole warp to a number.
func TestVectorsOfTheLargestSizes(t *testing.T) {
	needGPU(t)
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	e := openOn(t, device.CUDA{}, onCUDA(montgomery.Warp))
	for _, bits := range []int{12000, 32768} {
		r := newRing(t, e, hardModulus(bits))
		r.checkArithmetic(5)
		r.checkTable(5, 9, 40)
	}
}

// secretSteps takes secrets of one filling through every step that accepts them.
func secretSteps(r ring, fill func(count, width int) montgomery.Packed) {
	ctx, x, z := r.t.Context(), r.vector(montgomery.Secret(fill(5, 40))), r.NewVector()
	table, err := r.NewTable(ctx, montgomery.Secret(fill(1, 8)), 8, 0)
	require.NoError(r.t, errors.Join(err,
		z.ExpFixed(ctx, table, montgomery.Secret(fill(5, 1))), z.Add(ctx, z, x), z.Sub(ctx, x, z), z.Mul(ctx, z, x),
		z.Exp(ctx, z, montgomery.Secret(fill(5, 1))), z.Exp(ctx, z, montgomery.Ints(ints(5)...)),
		z.Gather(ctx, z, []int{4, 0, 1, 1, 2}), z.Product(ctx, z), z.Bytes(ctx, filled(0, 1, r.Width()))))
	_, err = z.Equal(ctx, x)
	require.NoError(r.t, errors.Join(err, x.Close(), z.Close(), table.Close()))
}

func TestTraceHidesSecretVectors(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	r := newRing(t, openOn(t, driver, onCUDA(montgomery.Warp)), hardModulus(256))
	trace := func(fill func(count, width int) montgomery.Packed) []string {
		secretSteps(r, fill)
		return driver.TakeTrace()
	}
	random := func(count, width int) montgomery.Packed { return noise(1, count, width) }
	trace(random)
	want := trace(random)
	require.NotEmpty(t, want)
	for _, b := range []byte{0, 0xff} {
		require.Equal(t, want, trace(func(count, width int) montgomery.Packed { return filled(b, count, width) }))
	}

	// The trace does show a public exponent.
	table, err := r.NewTable(t.Context(), montgomery.Ints(ints(2)...), 8, 0)
	require.NoError(t, err)
	public := func(b byte) []string {
		z := r.NewVector()
		require.NoError(t, errors.Join(z.ExpFixed(t.Context(), table, montgomery.Public(filled(b, 5, 1))), z.Close()))
		return driver.TakeTrace()
	}
	public(0x81)
	require.Equal(t, public(0x81), public(0x81))
	require.NotEqual(t, public(0x81), public(0x82))
}

func TestSecretVectorsAreWiped(t *testing.T) {
	// Modulo 2^256 - 1 a number is its own Montgomery form.
	m, mark := new(big.Int).SetBytes(filled(0xff, 1, 32).Data), filled(0x6b, 1, 32).Data
	for _, secret := range []bool{true, false} {
		found := 0
		driver := emulator.New(t, emulator.Hopper())
		driver.Inspect = func(memory []byte) { found += bytes.Count(memory, mark) }
		e := openOn(t, driver, onCUDA(montgomery.Warp))
		r, numbers := newRing(t, e, m), map[bool]func(montgomery.Packed) montgomery.Numbers{false: montgomery.Public, true: montgomery.Secret}[secret]
		x := r.vector(numbers(filled(0x6b, 3, 32)))
		require.NoError(t, errors.Join(x.Exp(t.Context(), x, montgomery.Ints(ints(1)...)), x.Bytes(t.Context(), filled(0, 3, 32)), e.Close()))
		require.Equal(t, secret, found == 0)
	}
}
