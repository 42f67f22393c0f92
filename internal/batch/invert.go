package batch

import (
	"context"
	"math/big"
	"runtime"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
)

// At most this many numbers share one inversion, which is then a small part of their cost.
const maxInverseRun = 128

// Invert returns 1/x[i] mod m[i] for every i, or nil where there is none. The moduli
// are positive, and one may serve every item. It takes variable time.
//
// Numbers with equal moduli share an inversion, at three multiplications each.
func Invert(ctx context.Context, x, m []*big.Int) ([]*big.Int, error) {
	order, moduli := Indices(len(x)), Column{Ints: m}
	compare := func(i, j int) int { return moduli.bigInt(i).Cmp(moduli.bigInt(j)) }
	if len(m) > 1 {
		slices.SortFunc(order, compare)
	}
	inverses := make([]*big.Int, len(x))
	err := parallel.ForWorkers(ctx, len(x), min(8+len(x)/runtime.GOMAXPROCS(0), maxInverseRun), func() func(lo, hi int) {
		t := &productTree{ctx: ctx, x: x, inverses: inverses}
		return func(lo, hi int) {
			for end := lo; lo < hi; lo = end {
				for end < hi && compare(order[lo], order[end]) == 0 {
					end++
				}
				t.invert(order[lo:end], moduli.bigInt(order[lo]))
			}
		}
	})
	return inverses, err
}

// invertBases computes the inverses for the valid items that have a negative exponent.
func (j *Job) invertBases(ctx context.Context, limits Limits) error {
	if j.Op != ModExp || !slices.ContainsFunc(j.Y.Ints, func(y *big.Int) bool { return y != nil && y.Sign() < 0 }) {
		return nil
	}
	items, err := j.negativeItems(ctx, limits)
	if err != nil {
		return err
	}
	invert := j.Invert
	if invert == nil {
		invert = Invert
	}
	inverses, err := invert(ctx, j.X.ints(items), j.M.ints(items))
	if err != nil {
		return err
	}
	j.inverses = make([]*big.Int, j.Len())
	for k, i := range items {
		j.inverses[i] = inverses[k]
	}
	return nil
}

func (j *Job) negativeItems(ctx context.Context, limits Limits) ([]int, error) {
	parts := make([][]int, 1+j.Len()/splitGrain)
	err := parallel.For(ctx, j.Len(), splitGrain, func(lo, hi int) {
		items := make([]int, 0, hi-lo)
		for i := lo; i < hi; i++ {
			if _, _, err := j.measure(i, limits); err == nil && j.Y.negative(i) {
				items = append(items, i)
			}
		}
		parts[lo/splitGrain] = items
	})
	return slices.Concat(parts...), err
}

// Indices returns the numbers from 0 up to n.
func Indices(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// productTree is a heap in which node i is the product of nodes 2i and 2i + 1.
type productTree struct {
	ctx         context.Context
	x, inverses []*big.Int

	nodes                   []big.Int
	product, quotient, rest big.Int
}

// invert replaces each node with its inverse, from the root down. A node's inverse
// is its sibling times its parent's inverse. Only where the parent has none is a node
// inverted by itself, so a bad item costs two inversions a level.
func (t *productTree) invert(items []int, m *big.Int) {
	n := len(items)
	if len(t.nodes) < 2*n {
		t.nodes = make([]big.Int, 2*n)
	}
	nodes, inverted := t.nodes, make([]bool, 2*n)
	multiply := func(z, x, y *big.Int) { t.quotient.QuoRem(t.product.Mul(x, y), m, z) }
	for i := 2*n - 1; i > 0 && t.ctx.Err() == nil; i-- {
		if i >= n {
			nodes[i].Mod(t.x[items[i-n]], m)
		} else {
			multiply(&nodes[i], &nodes[2*i], &nodes[2*i+1])
		}
	}
	for i := 1; i < 2*n && t.ctx.Err() == nil; i++ {
		switch parent := &nodes[i/2]; {
		case !inverted[i/2]:
			inverted[i] = nodes[i].ModInverse(&nodes[i], m) != nil
		case i%2 == 0:
			t.rest.Set(&nodes[i])
			multiply(&nodes[i], &nodes[i+1], parent)
			multiply(&nodes[i+1], &t.rest, parent)
			inverted[i], inverted[i+1] = true, true
		}
		if i >= n && inverted[i] {
			t.inverses[items[i-n]] = new(big.Int).Set(&nodes[i])
		}
	}
}
