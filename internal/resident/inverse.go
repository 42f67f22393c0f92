package resident

import (
	"cmp"
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/round"
)

var errSecretInverse = fmt.Errorf("an inverse: %w", ErrSecret)

// Inverse returns 1/x.
func (r *Ring) Inverse(ctx context.Context, x *Value) (*Value, error) {
	if x.Secret {
		return nil, errSecretInverse
	}
	return r.compute(ctx, false, func(w *work) (Span, []batch.Failure) {
		z, bad := w.invert(x.span, r.m)
		return z, union(x.Failures, failing(bad, batch.ErrNoInverse))
	})
}

// invertItems inverts some items of z in place, and returns those that have no inverse.
func (w *work) invertItems(z Span, items []int, m *big.Int) []int {
	inverses, bad := w.invert(w.gather(z, items), m)
	w.scatter(z, inverses, items)
	for k := range bad {
		bad[k] = items[bad[k]]
	}
	return bad
}

// invert returns 1/x, and in order the items that have no inverse.
func (w *work) invert(x Span, m *big.Int) (z Span, bad []int) {
	needed := 0
	for n := x.Len; n > 1; n = round.DivUp(n, 2) {
		needed += 2 * round.DivUp(n, 2)
	}
	z = w.alloc(x.Len)
	return z, w.invertHalves(z, x, w.alloc(needed), m)
}

// invertHalves is invert with room for z, and for the numbers of every level below. It multiplies the halves
// of x and inverts the products: 1/a is then b/ab, which makes three multiplications an item.
// The host inverts the last product, and the factors of any product that has no inverse.
func (w *work) invertHalves(z, x, scratch Span, m *big.Int) (bad []int) {
	doubtful := batch.Indices(min(x.Len, 1))
	if x.Len > 1 {
		half, pairs := round.DivUp(x.Len, 2), x.Len/2
		low, high := x.slice(0, pairs), x.slice(half, x.Len)
		products, inverted := scratch.slice(0, half), scratch.slice(half, 2*half)
		w.multiply(products.slice(0, pairs), low, high)
		w.copy(products.slice(pairs, half), x.slice(pairs, half))
		doubtful = w.invertHalves(inverted, products, scratch.slice(2*half, scratch.Len), m)
		w.multiply(z.slice(0, pairs), inverted, high)
		w.copy(z.slice(pairs, half), inverted.slice(pairs, half))
		w.multiply(z.slice(half, x.Len), inverted, low)
		for _, i := range doubtful {
			if i < pairs {
				doubtful = append(doubtful, half+i)
			}
		}
	}

	numbers := w.ints(w.gather(x, doubtful))
	w.do(len(numbers), func() (err error) {
		numbers, err = batch.Invert(w.ctx, numbers, []*big.Int{m})
		return err
	})
	inverses, one := w.alloc(len(numbers)), powerOfTwo(0)
	w.enter(inverses, filling(func(k int) *big.Int { return cmp.Or(numbers[k], one) }))
	w.scatter(z, inverses, doubtful)
	for k, i := range doubtful {
		if numbers[k] == nil && w.err == nil {
			bad = append(bad, i)
		}
	}
	return bad
}
