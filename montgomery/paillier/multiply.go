package paillier

import (
	"context"
	"fmt"

	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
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
	width := round.DivUp(m.bits, 8)
	return a.key.compute(ctx, a.contents.times(m.contents), func(do *montgomery.Steps, z *montgomery.Vector) {
		x := repeated(do, a.vector, n, parts)
		do.Call(func(ctx context.Context) error {
			return scheme.WithSecrets(count, width+1, func(room montgomery.Packed) error {
				magnitudes := montgomery.Packed{Data: room.Data[:count*width], Width: width}
				signs := montgomery.Packed{Data: room.Data[count*width:], Width: 1}
				if err := m.write(ctx, magnitudes, signs.Data, parts); err != nil {
					return err
				}
				return a.key.square.Chain(ctx, func(do *montgomery.Steps) {
					power := do.NewVector()
					if m.signed() {
						invertWhere(do, power, x, signs)
						x = power
					}
					do.Exp(power, x, montgomery.Secret(magnitudes))
					do.Reveal(z, power)
				})
			})
		})
	})
}

// write fills in each multiplier so many times in a row.
func (m multipliers) write(ctx context.Context, magnitudes montgomery.Packed, signs []byte, times int) error {
	return parallel.For(ctx, len(signs), checkGrain, func(lo, hi int) {
		c := m.newCodec()
		defer c.Wipe()
		for i := lo; i < hi; i++ {
			signs[i] = m.read(c, magnitudes.At(i), i/times)
		}
	})
}

// invertWhere sets z to x + s·(1/x - x) for secret signs s, which is 1/x where s is 1 and x where it is 0.
func invertWhere(do *montgomery.Steps, z, x *montgomery.Vector, signs montgomery.Packed) {
	s := do.NewVector()
	do.Inverse(z, x)
	do.Sub(z, z, x)
	do.Set(s, montgomery.Secret(signs))
	do.Mul(z, z, s)
	do.Call(func(context.Context) error { return s.Close() })
	do.Add(z, z, x)
}

// Product is the shape of a product of two matrices: one of Rows by Inner entries, times one of Inner by Columns.
type Product struct {
	Rows, Inner, Columns int
	// PlainFirst says that the plain matrix is the first of the two, and the array the second.
	PlainFirst bool
}

// MatMul returns the product of a, taken as a matrix, and a plain matrix. All three lie row after row.
// The amount of work is as for [Array.MulPlain]: a zero costs what any other entry does. The addresses in memory do vary.
func (a *Array) MatMul(ctx context.Context, matrix Plain, p Product) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	// The ciphertexts have the axes (outer, p.Inner, inner), and the plain matrix has `lines` of p.Inner entries.
	parts := a.CiphertextsPerItem()
	outer, inner, lines := p.Rows, parts, p.Columns
	entry := func(line, i int) int { return i*p.Columns + line }
	if p.PlainFirst {
		outer, inner, lines = 1, p.Columns*parts, p.Rows
		entry = func(line, i int) int { return line*p.Inner + i }
	}
	if min(p.Rows, p.Inner, p.Columns) < 0 || countOf(outer, p.Inner, inner) != a.vector.Len() || !isProduct(matrix.count, lines, p.Inner) {
		const mismatch = "%w: an array of %d items and a matrix of %d entries make no product of %d by %d and %[5]d by %d"
		return nil, fmt.Errorf(mismatch, montgomery.ErrInvalid, a.Len(), matrix.count, p.Rows, p.Inner, p.Columns)
	}
	if err := checkCount(p.Rows, p.Columns, parts); err != nil {
		return nil, err
	}
	m, err := a.multipliers(ctx, matrix)
	if err != nil {
		return nil, err
	}
	y := resident.Matrix{Rows: lines, Columns: p.Inner, Bits: m.bits, Signed: m.signed(), Precision: matrix.precision}
	y.NewReader = func() resident.MatrixReader {
		c := m.newCodec()
		return func(magnitude []byte, line, i int) uint8 { return m.read(c, magnitude, entry(line, i)) }
	}
	return a.key.compute(ctx, a.contents.times(m.contents).summed(p.Inner), func(do *montgomery.Steps, z *montgomery.Vector) {
		sets := transposition{p.Inner, inner, 1}.of(do, a.vector)
		scheme.Run(do, z, sets, func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
			return ring.PaddedMultiExp(ctx, x, y, outer*inner)
		})
		transposition{inner, lines, 1}.set(do, z, z)
	})
}

// isProduct reports whether n is x·y, which need not fit an int. None is negative.
func isProduct(n, x, y int) bool {
	if y == 0 {
		return n == 0
	}
	return n%y == 0 && n/y == x
}

// MulMatrix is [Array.MatMul] for a matrix of so many rows times a, taken as one column.
func (a *Array) MulMatrix(ctx context.Context, matrix Plain, rows int) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	return a.MatMul(ctx, matrix, Product{Rows: rows, Inner: a.Len(), Columns: 1, PlainFirst: true})
}
