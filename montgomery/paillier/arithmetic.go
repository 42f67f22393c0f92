package paillier

import (
	"cmp"
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// Add returns a + b, at the lower of their exponents.
func (a *Array) Add(ctx context.Context, b *Array) (*Array, error) { return a.add(ctx, b, false) }

// Sub returns a - b, at the lower of their exponents.
func (a *Array) Sub(ctx context.Context, b *Array) (*Array, error) { return a.add(ctx, b, true) }

func (a *Array) add(ctx context.Context, b *Array, subtract bool) (*Array, error) {
	if err := checkArrays(a, b); err != nil {
		return nil, err
	}
	e, factors, err := a.key.common((*big.Int).Add, a.encoding, b.encoding)
	if err != nil {
		return nil, err
	}
	if subtract {
		e = e.negated()
	}
	return a.key.compute(ctx, e, func(do *montgomery.Steps, z *montgomery.Vector) {
		term := a.key.operand(do, b, factors[1])
		if subtract {
			do.Inverse(z, term)
			term = z
		}
		do.Mul(z, a.key.operand(do, a, factors[0]), term)
	})
}

// Neg returns -a.
func (a *Array) Neg(ctx context.Context) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	return a.key.compute(ctx, a.encoding.negated(), func(do *montgomery.Steps, z *montgomery.Vector) { do.Inverse(z, a.vector) })
}

// AddPlain returns a + values, at the lower of their exponents. The values are secrets.
// For a packed array there is one for each slot.
func (a *Array) AddPlain(ctx context.Context, values Plain) (*Array, error) {
	return a.addPlain(ctx, values, false)
}

// SubPlain is [Array.AddPlain] for a - values.
func (a *Array) SubPlain(ctx context.Context, values Plain) (*Array, error) {
	return a.addPlain(ctx, values, true)
}

func (a *Array) addPlain(ctx context.Context, values Plain, subtract bool) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	term, err := values.encoding(a.key)
	if err != nil {
		return nil, err
	}
	if term.Slots == 0 || term.Slots == a.encoding.Slots {
		term.Slots = a.encoding.Slots
		term.SlotBits = a.encoding.SlotBits
	}
	e, factors, err := a.key.common((*big.Int).Add, a.encoding, term)
	if err != nil {
		return nil, err
	}
	if subtract {
		e = e.negated()
		factors[1].Neg(factors[1])
	}
	return a.key.compute(ctx, e, func(do *montgomery.Steps, z *montgomery.Vector) {
		sum := a.key.embed(do, values, term.layout(), factors[1])
		do.Mul(sum, a.key.operand(do, a, factors[0]), sum)
		do.Reveal(z, sum)
	})
}

// MulPlain returns each item times a multiplier, at the sum of their exponents.
// Its time depends on the multipliers.
func (a *Array) MulPlain(ctx context.Context, multipliers Plain) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	numbers, e, err := multipliers.multipliers(ctx, a.key)
	if err != nil {
		return nil, err
	}
	return a.key.compute(ctx, a.encoding.times(e), func(do *montgomery.Steps, z *montgomery.Vector) { do.Exp(z, a.vector, numbers) })
}

// MulMatrix returns the product of a matrix and a: an item for each of its rows. The rows lie one
// after another, each with an entry for each item of a. Its time depends on the matrix.
func (a *Array) MulMatrix(ctx context.Context, matrix Plain, rows int) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	if rows < 0 || matrix.count != rows*a.Len() {
		return nil, fmt.Errorf("%w: the matrix has %d entries for %d rows of %d", montgomery.ErrInvalid, matrix.count, rows, a.Len())
	}
	numbers, e, err := matrix.multipliers(ctx, a.key)
	if err != nil {
		return nil, err
	}
	return a.key.compute(ctx, a.encoding.times(e).summed(a.Len()), func(do *montgomery.Steps, z *montgomery.Vector) {
		do.MultiExp(z, a.vector, numbers, rows)
	})
}

// Sum returns one item: the sum of all those of a.
func (a *Array) Sum(ctx context.Context) (*Array, error) {
	return a.sums(ctx, 0, func(do *montgomery.Steps, z *montgomery.Vector) { do.Product(z, a.vector) })
}

// SumByGroup returns the sum of each group, as for a histogram: the groups of the first column, then those
// of the second, and so on. An empty group gives 0. Its time depends on the labels. The
// result's bound does not: it is that of a group with all of a's items.
func (a *Array) SumByGroup(ctx context.Context, groups montgomery.Groups) (*Array, error) {
	return a.sums(ctx, 0, func(do *montgomery.Steps, z *montgomery.Vector) { do.ProductByGroup(z, a.vector, groups) })
}

// RunningSum returns a[0], a[0] + a[1], and so on. It starts afresh after every
// `length` items, which must divide their number. A length of zero means all of a.
func (a *Array) RunningSum(ctx context.Context, length int) (*Array, error) {
	return a.sums(ctx, length, func(do *montgomery.Steps, z *montgomery.Vector) { do.RunningProduct(z, a.vector, length) })
}

// sums computes sums of up to so many items, or of all of them for 0.
func (a *Array) sums(ctx context.Context, terms int, steps func(do *montgomery.Steps, z *montgomery.Vector)) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	return a.key.compute(ctx, a.encoding.summed(cmp.Or(terms, a.Len())), steps)
}
