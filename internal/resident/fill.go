package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
)

// FillSecret returns n secrets, whose plain numbers a job writes where they are to stay.
func (r *Ring) FillSecret(ctx context.Context, n int, job func(out batch.Column) error) (*Value, error) {
	z, err := r.compute(ctx, true, func(w *work) (Span, []batch.Failure) { return w.alloc(n), nil })
	if err != nil || n == 0 {
		return z, err
	}
	err = parallel.Catch(func() error { return job(batch.Column{Resident: new(z.resident())}) })
	if err == nil {
		err = r.inspect(ctx, true, func(w *work) { w.multiply(z.span, w.rSquare, z.span) })
	}
	if err != nil {
		z.Release()
		return nil, err
	}
	return z, nil
}
