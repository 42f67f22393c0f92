package montgomery_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// operands are those of one packed exponentiation.
type operands struct{ x, y, m montgomery.Packed }

func noise(seed byte, count, width int) montgomery.Packed {
	p := montgomery.Packed{Data: make([]byte, count*width), Width: width}
	_, _ = rand.NewChaCha8([32]byte{seed, byte(width)}).Read(p.Data)
	return p
}

func filled(b byte, count, width int) montgomery.Packed {
	return montgomery.Packed{Data: bytes.Repeat([]byte{b}, count*width), Width: width}
}

func odd(p montgomery.Packed) montgomery.Packed {
	for i := range p.Len() {
		p.At(i)[p.Width-1] |= 1
	}
	return p
}

// run goes to the engine's core, where some operands of a secret job can be public.
func (o operands) run(ctx context.Context, e *montgomery.Engine, op batch.Op, public batch.Public) (montgomery.Packed, error) {
	column := func(p montgomery.Packed) batch.Column { return batch.Column{Data: p.Data, Width: p.Width} }
	dst := filled(0, o.x.Len(), o.m.Width)
	_, err := (*ops.Engine)(e).Run(ctx, &batch.Job{Op: op, Public: public, X: column(o.x), Y: column(o.y), M: column(o.m), Out: column(dst)})
	return dst, err
}

func (o operands) check(t testing.TB, e *montgomery.Engine, op batch.Op, public batch.Public) {
	t.Helper()
	got, err := o.run(t.Context(), e, op, public)
	require.NoError(t, err)
	for i := range got.Len() {
		at := func(p montgomery.Packed) *big.Int { return new(big.Int).SetBytes(p.At(i % p.Len())) }
		require.Equal(t, new(big.Int).Exp(at(o.x), at(o.y), at(o.m)).FillBytes(make([]byte, got.Width)), got.At(i), "item %d", i)
	}
}

// tracer returns what gives the launches of a checked batch, each with a digest of its branches and addresses.
func tracer(t *testing.T, card emulator.Card, strategy montgomery.Strategy) func(operands, batch.Op, batch.Public) []string {
	t.Helper()
	driver := emulator.New(t, card)
	driver.Trace = true
	e, warm := openOn(t, driver, onCUDA(strategy)), false
	return func(o operands, op batch.Op, public batch.Public) []string {
		if !warm {
			o.check(t, e, op, public)
			driver.TakeTrace()
			warm = true
		}
		o.check(t, e, op, public)
		return driver.TakeTrace()
	}
}

// baseMultiple returns a modulus of that width with as many primes as fit. It tries
// each of some starts in turn, then the numbers `step` below them, and so on.
func baseMultiple(width int, step int64, starts ...int64) montgomery.Packed {
	n := big.NewInt(1)
	for below := int64(0); n.BitLen()+30*len(starts) <= 8*width; below += step {
		for _, start := range starts {
			if p := big.NewInt(start - below); p.ProbablyPrime(0) {
				n.Mul(n, p)
			}
		}
	}
	return montgomery.Packed{Data: n.FillBytes(make([]byte, width)), Width: width}
}

// tensorMultiple has the first primes of Tensor's two bases.
func tensorMultiple(width int) montgomery.Packed {
	return baseMultiple(width, 2, 1<<30-1, 1<<30-1<<16-1)
}

// extremes returns batches of one shape whose values differ in every way that could show.
// The first two have the same modulus.
func extremes(count, width, moduli int) []operands {
	const expWidth = 2
	repeat := func(m montgomery.Packed) montgomery.Packed {
		return montgomery.Packed{Data: bytes.Repeat(m.Data, moduli), Width: width}
	}
	return []operands{
		{noise(1, count, width), noise(1, count, expWidth), odd(noise(2, moduli, width))},
		{filled(0, count, width), filled(0, count, expWidth), odd(noise(2, moduli, width))},
		{filled(0xff, count, width), filled(0xff, count, expWidth), filled(0xff, moduli, width)},
		{noise(3, count, width), noise(3, count, expWidth), odd(filled(0, moduli, width))},
		{noise(4, count, width), noise(4, count, expWidth), repeat(tensorMultiple(width))},
		{noise(5, count, width), noise(5, count, expWidth), repeat(baseMultiple(width, 4, 1<<30-1))}, // Fine's base A
		{noise(6, count, width), noise(6, count, expWidth), repeat(baseMultiple(width, 4, 1<<30-3))}, // and its base B
	}
}

func TestTraceDependsOnWidthsAlone(t *testing.T) {
	const count = 3
	for name, c := range map[string]struct {
		card          emulator.Card
		strategy      montgomery.Strategy
		width, moduli int
	}{
		"coarse":       {emulator.Hopper(), montgomery.Coarse, 32, count},
		"coarse/long":  {emulator.Hopper(), montgomery.Coarse, 192, count},
		"warp":         {emulator.Hopper(), montgomery.Warp, 32, count},
		"fine":         {emulator.Hopper(), montgomery.Fine, 32, count},
		"fine/long":    {emulator.Hopper(), montgomery.Fine, 128, count},
		"tensor":       {emulator.Hopper(), montgomery.Tensor, 64, 1},
		"tensor/each":  {emulator.Hopper(), montgomery.Tensor, 64, count},
		"small/tensor": {emulator.Small(), montgomery.Tensor, 64, 1},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "warp" {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			trace, batches := tracer(t, c.card, c.strategy), extremes(count, c.width, c.moduli)
			want := trace(batches[0], batch.ModExpSecret, batch.Public{})
			require.NotEmpty(t, want)
			for i, o := range batches[1:] {
				require.Equal(t, want, trace(o, batch.ModExpSecret, batch.Public{}), "batch %d", i+1)
			}

			// These exponents have one length, so it is their digits that ModExp gives away.
			one, other := batches[0], batches[0]
			one.y, other.y = filled(0x91, count, 2), filled(0xe7, count, 2)
			if c.strategy != montgomery.Fine { // whose residues take every exponent in constant time
				require.Equal(t, trace(one, batch.ModExp, batch.Public{}), trace(one, batch.ModExp, batch.Public{}))
				require.NotEqual(t, trace(one, batch.ModExp, batch.Public{}), trace(other, batch.ModExp, batch.Public{}))
			}

			public := batch.Public{Exponent: true, Modulus: true}
			other.x, other.y = batches[1].x, one.y
			require.Equal(t, trace(one, batch.ModExpSecret, public), trace(other, batch.ModExpSecret, public))
		})
	}
}

// Every modulus is a multiple of Tensor's primes, which is more than it repairs.
func TestTensorServesAnySecretModuliUpTo4096Bits(t *testing.T) {
	e := openOn(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Tensor))
	_, err := extremes(3, 520, 3)[0].run(t.Context(), e, batch.ModExpSecret, batch.Public{})
	require.ErrorIs(t, err, montgomery.ErrUnsupported)
	require.ErrorContains(t, err, "only one modulus")
	if !testing.Short() {
		extremes(7, 64, 7)[4].check(t, e, batch.ModExpSecret, batch.Public{})
	}
}

func TestSecretTensorOnGPU(t *testing.T) {
	needGPU(t)
	e := openOn(t, device.CUDA{}, onCUDA(montgomery.Tensor))
	widths, count := []int{64, 128, 192, 256, 384, 512, 768, 1024}, 200
	if testing.Short() {
		widths, count = []int{128}, 5
	}
	for _, width := range widths {
		t.Run(fmt.Sprint(8*width), func(t *testing.T) {
			t.Parallel()
			batches := extremes(count, width, 1)
			if !testing.Short() {
				batches = append(batches, operands{noise(5, 9, 3*width), noise(5, 1, width), odd(noise(5, 1, width))})
			}
			if !testing.Short() && width <= 512 {
				for _, o := range extremes(count, width, count) {
					o.check(t, e, batch.ModExpSecret, batch.Public{})
				}
			}
			for _, o := range batches {
				o.check(t, e, batch.ModExpSecret, batch.Public{})
			}
		})
	}
}

func TestBuffersAreWiped(t *testing.T) {
	// The base is wider than the modulus, and all operands are as noisy as the results.
	o := operands{noise(1, 5, 100), noise(2, 5, 8), odd(noise(3, 1, 64))}
	left := func(t *testing.T, strategy montgomery.Strategy, op batch.Op, failAt string) int {
		driver := emulator.New(t, emulator.Hopper())
		var armed atomic.Bool
		driver.Hook = func(call string, _ int) error {
			if call == failAt && armed.CompareAndSwap(true, false) {
				return errors.New("a failure on cue")
			}
			return nil
		}
		e := openOn(t, driver, onCUDA(strategy))
		o.check(t, e, batch.ModExpSecret, batch.Public{})
		driver.Scrub()
		armed.Store(true)
		_, err := o.run(t.Context(), e, op, batch.Public{})
		require.Equal(t, failAt != "", err != nil, "%v", err)
		return driver.Scrub()
	}
	for _, strategy := range []montgomery.Strategy{montgomery.Coarse, montgomery.Warp, montgomery.Fine, montgomery.Tensor} {
		t.Run(strategy.String(), func(t *testing.T) {
			if testing.Short() && strategy != montgomery.Warp {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			require.Positive(t, left(t, strategy, batch.ModExp, ""))
			for _, failAt := range []string{"", "Launch", "Download", "Zero", "Wait"} {
				require.Zero(t, left(t, strategy, batch.ModExpSecret, failAt), "failing at %q", failAt)
			}
		})
	}
}
