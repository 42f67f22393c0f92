package montgomery

import (
	"context"
	"fmt"

	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/resident"
)

// Table holds powers of one base, with which [Vector.ExpFixed] needs no squaring.
// It is secret if its base is. It is safe for concurrent use, and must not be copied.
type Table ops.Vector

// NewTable returns a table of one base for exponents of up to exponentBits bits. It is the fastest
// that fits in maxBytes, or fails with [ErrTooLarge] if none does. Zero means 64 MiB, or a
// quarter of the memory limit if that is less.
func (m *Modulus) NewTable(ctx context.Context, base Numbers, exponentBits int, maxBytes int64) (*Table, error) {
	table := m.core().NewVector()
	err := table.Assign(ctx, func(ctx context.Context, ring *resident.Ring, _ []*resident.Value) (*resident.Value, error) {
		numbers, err := base.resolve()
		switch {
		case err != nil:
			return nil, err
		case numbers.Len() != 1 || exponentBits < 1 || maxBytes < 0:
			return nil, fmt.Errorf("%w: no table has %d bases, exponents of %d bits and at most %d bytes", ErrInvalid, numbers.Len(), exponentBits, maxBytes)
		}
		return ring.NewTable(ctx, numbers, exponentBits, maxBytes)
	})
	if err != nil {
		return nil, err
	}
	return (*Table)(table), nil
}

// Close is like [Vector.Close].
func (t *Table) Close() error { return (*ops.Vector)(t).Close() }

// ExpFixed sets z to the table's base to the power of each y, with signs as for [Vector.Exp].
// An exponent that is longer than the table's fails with [ErrTooLarge], and is never cut short.
func (z *Vector) ExpFixed(ctx context.Context, t *Table, y Numbers) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		exponents, err := y.resolve()
		if err != nil {
			return nil, err
		}
		return ring.ExpFixed(ctx, v[0], exponents)
	}, (*ops.Vector)(t))
}
