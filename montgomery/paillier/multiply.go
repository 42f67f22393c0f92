package paillier

import (
	"context"
	"fmt"

	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// usualFloatBits is the length that a float with no declared bits is taken to have before its point.
// Its type's 1024 would make every product several times as slow.
const usualFloatBits = 64

// multipliers is plain numbers that have been checked.
type multipliers struct {
	values   Plain
	contents contents
	// bits is the length that every magnitude is worked with.
	bits int
}

func (a *Array) multipliers(ctx context.Context, values Plain) (multipliers, error) {
	if values.packed {
		return multipliers{}, fmt.Errorf("%w: multipliers cannot be packed", montgomery.ErrInvalid)
	}
	e, err := values.encoding(a.key)
	if err != nil {
		return multipliers{}, err
	}
	longest, err := values.longest(ctx, e.Bound)
	m := multipliers{values: values, contents: a.plainContents(values, e, longest), bits: e.Bound.BitLen()}
	usual := max(1, usualFloatBits-4*e.Exponent)
	switch {
	case values.declaredBits:
	case e.Kind == Uint:
		m.bits = values.bits
	case e.Kind == Float && longest <= usual:
		m.bits = min(m.bits, usual)
	}
	return m, err
}

func (m multipliers) signed() bool { return m.values.kind != Uint }

// newCodec returns one with room for a multiplier.
func (m multipliers) newCodec() *fixed.Codec {
	format := fixed.NewFormat(powerOfTwo(m.bits), 0)
	return format.NewCodec(format.Bytes())
}

// read writes the magnitude of multiplier i, and returns its sign.
func (m *multipliers) read(c *fixed.Codec, magnitude []byte, i int) (sign uint8) {
	x := &c.Numbers[0]
	_ = m.values.read(x, i, -4*m.values.exponent)
	return x.Magnitude(magnitude)
}

// MulPlain returns each item times a multiplier, at the sum of their exponents. It takes constant time, which follows
// the multipliers' type and declarations. Floats with no declared bits count as below 2^64, and take longer if one is not.
func (a *Array) MulPlain(ctx context.Context, values Plain) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	m, err := a.multipliers(ctx, values)
	if err != nil {
		return nil, err
	}
	n, err := countItems(a.Len(), values.count)
	if err != nil {
		return nil, err
	}
	// Each of an item's ciphertexts needs its multiplier, unless there is one for all.
	parts := a.CiphertextsPerItem()
	count := n * parts
	if values.count == 1 {
		count = 1
	}
	return a.key.compute(ctx, a.contents.times(m.contents), func(do *montgomery.Steps, z *montgomery.Vector) {
		a.key.raise(do, z, repeated(do, a.vector, n, parts), m, count, func(i int) int { return i / parts })
	})
}

// raise sets z to x to the power of `count` multipliers, of which `from` names each, in constant time.
func (k *PublicKey) raise(do *montgomery.Steps, z, x *montgomery.Vector, m multipliers, count int, from func(i int) int) {
	width := round.DivUp(m.bits, 8)
	do.Call(func(ctx context.Context) error {
		return scheme.WithSecrets(count, width+1, func(room montgomery.Packed) error {
			magnitudes := montgomery.Packed{Data: room.Data[:count*width], Width: width}
			signs := montgomery.Packed{Data: room.Data[count*width:], Width: 1}
			return k.square.Chain(ctx, func(do *montgomery.Steps) {
				power := do.NewVector()
				write := func(ctx context.Context) error { return m.write(ctx, magnitudes, signs.Data, from) }
				if m.signed() {
					k.invertWhere(do, power, x, signs, write)
					x = power
				} else {
					do.Call(write)
				}
				do.Exp(power, x, montgomery.Secret(magnitudes))
				do.Reveal(z, power)
			})
		})
	})
}

func (m multipliers) write(ctx context.Context, magnitudes montgomery.Packed, signs []byte, from func(i int) int) error {
	return parallel.For(ctx, len(signs), 4*grain, func(lo, hi int) {
		c := m.newCodec()
		defer c.Wipe()
		for i := lo; i < hi; i++ {
			signs[i] = m.read(c, magnitudes.At(i), from(i))
		}
	})
}

// invertWhere sets z to x + s·(1/x - x) for secret signs s, which is 1/x where s is 1 and x where it is 0.
// It has the signs written while it finds the inverses.
func (k *PublicKey) invertWhere(do *montgomery.Steps, z, x *montgomery.Vector, signs montgomery.Packed, write func(context.Context) error) {
	s := do.NewVector()
	setDifferences := func(do *montgomery.Steps) {
		do.Inverse(z, x)
		do.Sub(z, z, x)
	}
	setSigns := func(do *montgomery.Steps) {
		do.Call(write)
		do.Set(s, montgomery.Secret(signs))
	}
	k.scheme().SideBySide(do, signs.Len(), setDifferences, setSigns)
	do.Mul(z, z, s)
	do.Call(func(context.Context) error { return s.Close() })
	do.Add(z, z, x)
}
