package montgomery

import (
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/resident"
)

// MultiExp returns x[i][0]^y[i][0] · x[i][1]^y[i][1] · … mod m[i] for every i, in variable time.
// An item is a product of any length, with the rules of [Engine.ModExp] for each power, and
// fails if one of them does. The package's documentation has the rules for batches and errors.
//
// It suits many short products, whose powers share their squarings, as well as one
// of a million powers. A forced [Strategy] never makes it fail.
func (e *Engine) MultiExp(ctx context.Context, x, y [][]*big.Int, m []*big.Int) ([]*big.Int, error) {
	n, err := countItems(len(x), len(y), len(m))
	if err != nil {
		return nil, err
	}
	products := resident.Products{Len: n, At: func(i int) resident.Product {
		return resident.Product{X: x[i%len(x)], Y: y[i%len(y)], M: m[i%len(m)]}
	}}
	for i := range n {
		if p := products.At(i); len(p.X) != len(p.Y) {
			return nil, fmt.Errorf("%w: product %d has %d bases and %d exponents", ErrInvalid, i, len(p.X), len(p.Y))
		}
	}
	results, failures, err := e.core().MultiExp(ctx, products, batch.ProgressOf(ctx))
	if err != nil {
		return nil, err
	}
	return results, batchError(failures)
}
