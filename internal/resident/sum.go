package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
)

// Sum returns one item: the sum of all those of x, none of which has failed.
func (r *Ring) Sum(ctx context.Context, x *Value) (*Value, error) {
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		z, halves := w.alloc(1), w.alloc(x.Len()/2)
		w.apply(Subtract, z, w.one, w.one)
		for rest := x.span; rest.Len > 0; rest = halves {
			half := rest.Len / 2
			if rest.Len%2 == 1 {
				w.apply(Add, z, z, rest.slice(2*half, rest.Len))
			}
			halves = halves.slice(0, half)
			w.apply(Add, halves, rest.slice(0, half), rest.slice(half, 2*half))
		}
		return z, nil
	})
}
