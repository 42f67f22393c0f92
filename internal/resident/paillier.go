package resident

import (
	"context"
	"io"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
)

// UseVector calls f with the ring and the value of a *montgomery.Vector, and counts its items as computed.
// Package montgomery sets it, so that the packages built on it have steps of their own with nothing exported for them.
var UseVector func(ctx context.Context, vector io.Closer, f func(context.Context, *Ring, *Value) error) error

// Decrypt sets a packed out to the Paillier plaintexts of x·factor, in a ring modulo n². No item of x has failed.
// It reports the items that are no ciphertexts, and stores nothing for those. The caller wipes out, also after an error.
func (r *Ring) Decrypt(ctx context.Context, out batch.Column, x *Value, factor *big.Int, key *batch.Paillier) (refused []bool, err error) {
	refused = make([]bool, x.Len())
	err = r.inspect(ctx, x.Secret, func(w *work) {
		// A factor that is not in Montgomery form takes the product out of it.
		plainFactor := w.alloc(1)
		w.write(plainFactor, filling(func(int) *big.Int { return factor }))
		plain := w.alloc(min(x.Len(), max(1, w.Room/w.bytes())))
		for lo := 0; lo < x.Len(); lo += plain.Len {
			hi := min(lo+plain.Len, x.Len())
			part := plain.slice(0, hi-lo)
			w.multiply(part, x.span.slice(lo, hi), plainFactor)
			w.do(part.Len, func() error {
				items, err := w.stream.Decrypt(batch.Column{Data: out.Data[lo*out.Width : hi*out.Width], Width: out.Width}, part, key)
				for _, i := range items {
					refused[lo+i] = true
				}
				return err
			})
		}
	})
	return refused, err
}
