package paillier

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/montgomery"
)

// Gather returns the items that the indices name, in their order.
// The encoding of a sum of them does not show how many they are.
func (a *Array) Gather(ctx context.Context, indices []int) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	n, parts := a.Len(), a.CiphertextsPerItem()
	if bad := slices.IndexFunc(indices, func(i int) bool { return i < 0 || i >= n }); bad >= 0 {
		return nil, fmt.Errorf("%w: indices[%d] is %d, and the array has %d items", montgomery.ErrInvalid, bad, indices[bad], n)
	}
	c := a.contents
	c.population = max(cmp.Or(c.population, n), 1)
	return a.key.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		if parts == 1 {
			do.Gather(z, a.vector, indices)
			return
		}
		gather(do, z, a.vector, len(indices)*parts, func(i int) int { return indices[i/parts]*parts + i%parts })
	})
}

// Join returns the items of one or more arrays, one array after another, at the lowest of their exponents.
func Join(ctx context.Context, arrays ...*Array) (*Array, error) {
	if len(arrays) == 0 {
		return nil, fmt.Errorf("%w: there is no array to join", montgomery.ErrInvalid)
	}
	if err := checkOperands(arrays...); err != nil {
		return nil, err
	}
	k, all := arrays[0].key, make([]contents, len(arrays))
	population := 0
	for i, a := range arrays {
		all[i] = a.contents
		population += min(cmp.Or(a.contents.population, a.Len()), maxItems-population)
	}
	c, factors, err := k.common(larger, all...)
	if err != nil {
		return nil, err
	}
	if c.population > 0 {
		c.population = population
	}
	return k.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		parts := make([]*montgomery.Vector, len(arrays))
		for i, a := range arrays {
			parts[i] = k.operand(do, a, factors[i])
		}
		do.Join(z, parts...)
	})
}

// checkCount refuses a result with more ciphertexts than an array may have.
func checkCount(shape ...int) error {
	if count := countOf(shape...); count < 0 || count > maxItems {
		return fmt.Errorf("the result is %w of %d ciphertexts", montgomery.ErrTooLarge, maxItems)
	}
	return nil
}

// gather sets z to n of x's ciphertexts, of which `from` names each.
func gather(do *montgomery.Steps, z, x *montgomery.Vector, n int, from func(i int) int) {
	do.Call(func(ctx context.Context) error {
		if err := checkCount(n); err != nil {
			return err
		}
		indices, err := memory.Make[int](n)
		if err != nil {
			return err
		}
		for i := range indices {
			indices[i] = from(i)
		}
		return z.Gather(ctx, x, indices)
	})
}

// transposition swaps the two axes of some matrices, which lie one after another. An entry is `entry` ciphertexts in a row.
type transposition struct{ rows, columns, entry int }

func (t transposition) moves() bool { return t.rows > 1 && t.columns > 1 }

// of returns x, transposed.
func (t transposition) of(do *montgomery.Steps, x *montgomery.Vector) *montgomery.Vector {
	if !t.moves() {
		return x
	}
	z := do.NewVector()
	t.set(do, z, x)
	return z
}

// set sets z to x, transposed. They may be the same.
func (t transposition) set(do *montgomery.Steps, z, x *montgomery.Vector) {
	if !t.moves() && z == x {
		return
	}
	gather(do, z, x, x.Len(), func(i int) int {
		entry := i / t.entry
		row, column, matrix := entry%t.rows, entry/t.rows%t.columns, entry/t.rows/t.columns
		return ((matrix*t.rows+row)*t.columns+column)*t.entry + i%t.entry
	})
}

// countItems returns those of an operation on x and y items.
func countItems(x, y int) (int, error) {
	switch {
	case x == 1:
		return y, nil
	case y == 1 || y == x:
		return x, nil
	}
	return 0, fmt.Errorf("%w: the operands have %d and %d items; each must have one, or as many as the other", montgomery.ErrInvalid, x, y)
}

// repeated returns an operand for n items of so many ciphertexts. A vector repeats only a single ciphertext by itself.
func repeated(do *montgomery.Steps, x *montgomery.Vector, n, parts int) *montgomery.Vector {
	if parts == 1 || x.Len() == n*parts {
		return x
	}
	z := do.NewVector()
	gather(do, z, x, n*parts, func(i int) int { return i % parts })
	return z
}
