package paillier

import (
	"context"
	"fmt"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// A ciphertext with a single multiplier shares no table, and in a sum of up to shortSum
// terms it shares few buckets. Its separate power is then quicker, since that has the faster kernels.
const shortSum = 64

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
	c := a.contents.times(m.contents).summed(p.Inner)
	if lines == 1 && p.Inner > 0 && p.Inner <= shortSum {
		return a.key.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
			a.key.raise(do, z, a.vector, m, a.vector.Len(), func(i int) int { return i / inner % p.Inner })
			sumMiddleAxis(do, z, outer, p.Inner, inner)
		})
	}
	y := resident.Matrix{Rows: lines, Columns: p.Inner, Bits: m.bits, Signed: m.signed(), Precision: matrix.precision}
	y.NewReader = func() resident.MatrixReader {
		codec := m.newCodec()
		return func(magnitude []byte, line, i int) uint8 { return m.read(codec, magnitude, entry(line, i)) }
	}
	return a.key.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		sets := transposition{p.Inner, inner, 1}.of(do, a.vector)
		scheme.Run(do, z, sets, func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
			return ring.PaddedMultiExp(ctx, x, y, outer*inner)
		})
		transposition{inner, lines, 1}.set(do, z, z)
	})
}

// sumMiddleAxis replaces ciphertexts that have three axes by their sums.
func sumMiddleAxis(do *montgomery.Steps, z *montgomery.Vector, outer, middle, inner int) {
	do.Call(func(ctx context.Context) error {
		labels, err := memory.Make[int](z.Len())
		if err != nil {
			return err
		}
		for i := range labels {
			labels[i] = i/(middle*inner)*inner + i%inner
		}
		return z.ProductByGroup(ctx, z, montgomery.Groups{Labels: labels, Count: outer * inner})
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
