package gpu

import (
	"context"
	"math/big"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/kernels"
)

// A card with blocks to spare gives an item two, for x^(high + low) = x^high · x^low.
// Fine skips the multiplications of zero digits and the squarings of leading ones.
// So the block with the high digits does every squaring and few multiplications,
// and the other does the remaining multiplications in the same time.

// lowDigits returns how many of an exponent's digits make both blocks' work equal.
func lowDigits(expBits, window int) int {
	return ceilDiv(expBits, window) * (window + 1) / (window + 2)
}

// halvingSaves returns what two blocks an item would save, after the product's cost.
func halvingSaves(d cuda.Device, k *kernels.Kernel, s batch.Shape) time.Duration {
	if k.Family != kernels.Fine || k.Residues > 0 || s.Op != batch.ModExp || 2*s.Count > d.Multiprocessors {
		return 0
	}
	spared := lowDigits(s.ExpBits, bestWindow(k, s)) - 2*seedSteps(k)
	return max(0, time.Duration(spared)*multiplications(d, k, 1)-callTime-time.Duration(s.Count)*2*time.Microsecond)
}

func (b *Backend) runHalves(ctx context.Context, g *batch.Group, window int) (left []int, err error) {
	n, cut, access := g.Count, uint(window*lowDigits(g.ExpBits, window)), g.Access()
	xs, ys, ms := make([]*big.Int, 2*n), make([]*big.Int, 2*n), make([]*big.Int, 2*n)
	for i := range n {
		x, y, m := access.Ints(i)
		high := new(big.Int).Rsh(y, cut)
		xs[i], ys[i], ms[i] = new(big.Int).Set(x), high.Lsh(high, cut), new(big.Int).Set(m)
		xs[n+i], ys[n+i], ms[n+i] = xs[i], new(big.Int).Sub(y, high), ms[i]
	}
	powers, err := b.runLike(ctx, g, batch.ModExp, xs, ys, ms)
	if err != nil {
		return g.Items, err
	}
	products, err := b.runLike(ctx, g, batch.ModMul, powers[:n], powers[n:], ms[:n])
	if err != nil {
		return g.Items, err
	}
	for i, product := range products {
		access.Store(i, product.Bits())
	}
	g.Job.Advance(n)
	return nil, nil
}

// runLike gives Fine a job of its own, whose numbers have the lengths of g's.
func (b *Backend) runLike(ctx context.Context, g *batch.Group, op batch.Op, xs, ys, ms []*big.Int) ([]*big.Int, error) {
	results, items := make([]*big.Int, len(xs)), make([]int, len(xs))
	for i := range items {
		items[i] = i
	}
	like := g.Subset(items)
	like.Op, like.OneModulus, like.OneExponent = op, false, false
	like.Job = &batch.Job{Op: op, X: batch.Column{Ints: xs}, Y: batch.Column{Ints: ys}, M: batch.Column{Ints: ms}, Out: batch.Column{Ints: results}}
	_, err := b.runWhole(ctx, like, batch.Fine)
	return results, err
}
