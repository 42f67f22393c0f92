package paillier

import (
	"context"

	"github.com/montgpu/montgpu/montgomery"
)

// Add returns a + b, at the lower of their exponents.
func (a *Array) Add(ctx context.Context, b *Array) (*Array, error) { return a.add(ctx, b, false) }

// Sub returns a - b, at the lower of their exponents.
func (a *Array) Sub(ctx context.Context, b *Array) (*Array, error) { return a.add(ctx, b, true) }

func (a *Array) add(ctx context.Context, b *Array, subtract bool) (*Array, error) {
	if err := checkOperands(a, b); err != nil {
		return nil, err
	}
	c, factors, err := a.key.added(a.contents, b.contents)
	if err != nil {
		return nil, err
	}
	n, err := countItems(a.Len(), b.Len())
	if err != nil {
		return nil, err
	}
	if subtract {
		c = c.negated()
	}
	parts := a.CiphertextsPerItem()
	return a.key.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		x, y := a.key.operand(do, a, factors[0]), a.key.operand(do, b, factors[1])
		if subtract {
			do.Inverse(z, y)
			y = z
		}
		do.Mul(z, repeated(do, x, n, parts), repeated(do, y, n, parts))
	})
}

// Neg returns -a.
func (a *Array) Neg(ctx context.Context) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	return a.key.compute(ctx, a.contents.negated(), func(do *montgomery.Steps, z *montgomery.Vector) { do.Inverse(z, a.vector) })
}

// AddPlain returns a + values, at the lower of their exponents. The values are secrets. For a packed
// array there is one for each slot. Floats with no declared exponent are rounded no more coarsely than a's.
func (a *Array) AddPlain(ctx context.Context, values Plain) (*Array, error) {
	return a.addPlain(ctx, values, false)
}

// SubPlain is [Array.AddPlain] for a - values.
func (a *Array) SubPlain(ctx context.Context, values Plain) (*Array, error) {
	return a.addPlain(ctx, values, true)
}

func (a *Array) addPlain(ctx context.Context, values Plain, subtract bool) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	if values.kind == Float && !values.declaredExponent {
		values.exponent = min(values.exponent, a.contents.Exponent)
	}
	term, err := a.term(ctx, values)
	if err != nil {
		return nil, err
	}
	c, factors, err := a.key.added(a.contents, term)
	if err != nil {
		return nil, err
	}
	items, err := values.items(term.Encoding)
	if err != nil {
		return nil, err
	}
	n, err := countItems(a.Len(), items)
	if err != nil {
		return nil, err
	}
	if subtract {
		c = c.negated()
		factors[1].Neg(factors[1])
	}
	packed, parts := a.key.packing(term.Encoding, items, false), a.CiphertextsPerItem()
	return a.key.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		y := do.NewVector()
		a.key.scheme().Embed(do, y, values.plaintexts(packed), factors[1])
		do.Mul(y, repeated(do, a.key.operand(do, a, factors[0]), n, parts), repeated(do, y, n, parts))
		do.Reveal(z, y)
	})
}

// term returns the contents of values that are to be added to a.
func (a *Array) term(ctx context.Context, values Plain) (contents, error) {
	e, err := values.encoding(a.key)
	if err != nil || a.contents.Slots == 0 || e.Slots != 0 && e.Slots != a.contents.Slots {
		return contentsOf(e), err
	}
	longest, err := values.longest(ctx, e.Bound)
	e.Slots = a.contents.Slots
	e.SlotBits = a.contents.SlotBits
	term := a.plainContents(values, e, longest)
	term.Bound = smaller(term.Bound, term.capacity())
	return term, err
}

// plainContents returns those of a plain operand, whose longest mantissa has so many bits. The range of
// a type is too much for most packed slots, so beside a packed array what counts is the size of the values.
func (a *Array) plainContents(values Plain, e Encoding, longest int) contents {
	c := contentsOf(e)
	if a.contents.Slots > 0 && !values.declaredBits {
		c.reach = smaller(c.reach, powerOfTwo(longest))
		c.measured = true
	}
	return c
}
