package montgomery_test

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/emulator"
	"github.com/montgpu/montgpu/internal/engine"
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
	_, err := (*engine.Engine)(e).Run(ctx, &batch.Job{Op: op, Public: public, X: column(o.x), Y: column(o.y), M: column(o.m), Out: column(dst)})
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

func TestTraceHidesTheBaseBesidePublicOperands(t *testing.T) {
	const width = 64
	public := batch.Public{Exponent: true, Modulus: true}
	trace := tracer(t, emulator.Hopper(), montgomery.Tensor)
	y, m := noise(1, 1, 1), odd(noise(2, 1, width))
	want := trace(operands{noise(3, 3, width), y, m}, batch.ModExpSecret, public)
	require.NotEmpty(t, want)
	for _, b := range []byte{0, 0xff} {
		require.Equal(t, want, trace(operands{filled(b, 3, width), y, m}, batch.ModExpSecret, public), fmt.Sprint(b))
	}
}
