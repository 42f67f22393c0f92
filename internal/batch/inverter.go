package batch

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/euclid"
)

// An Inverter finds modular inverses on one goroutine, in variable time. Its zero value is ready.
// Numbers with equal moduli share an inversion, at three multiplications each.
type Inverter struct {
	items []inverseItem
	order []*inverseItem
	// nodes is a heap in which node i is the product of nodes 2i and 2i + 1.
	nodes  []productNode
	solver euclid.Solver

	product, quotient, sibling big.Int
}

type inverseItem struct {
	index int
	x, m  big.Int
}

type productNode struct {
	big.Int
	inverted bool
}

// Run inverts the items from lo up to hi, unless ctx ends first. `pair` returns an item's number and its
// positive modulus, and `store` takes its inverse, or nil if it has none. Neither's numbers are kept past its next call.
func (v *Inverter) Run(ctx context.Context, lo, hi int, pair func(i int) (x, m *big.Int), store func(i int, inverse *big.Int)) {
	if len(v.items) < hi-lo {
		v.items = make([]inverseItem, hi-lo)
	}
	v.order = v.order[:0]
	for i := lo; i < hi; i++ {
		item := &v.items[i-lo]
		x, m := pair(i)
		item.index = i
		item.m.Set(m)
		v.reduce(&item.x, x, m)
		v.order = append(v.order, item)
	}
	slices.SortFunc(v.order, func(a, b *inverseItem) int { return a.m.Cmp(&b.m) })
	for rest := v.order; len(rest) > 0; {
		alike := 1
		for alike < len(rest) && rest[alike].m.Cmp(&rest[0].m) == 0 {
			alike++
		}
		v.invertTogether(ctx, rest[:alike], store)
		rest = rest[alike:]
	}
}

// invertTogether replaces each node with its inverse, from the root down. A node's inverse
// is its sibling times its parent's inverse. Only where the parent has none is a node
// inverted by itself, so a bad item costs two inversions a level.
func (v *Inverter) invertTogether(ctx context.Context, items []*inverseItem, store func(i int, inverse *big.Int)) {
	n, m := len(items), &items[0].m
	if len(v.nodes) < 2*n {
		v.nodes = make([]productNode, 2*n)
	}
	nodes := v.nodes
	multiply := func(z, x, y *big.Int) { v.reduce(z, v.product.Mul(x, y), m) }
	for i := 2*n - 1; i > 0 && ctx.Err() == nil; i-- {
		if i >= n {
			nodes[i].Set(&items[i-n].x)
		} else {
			multiply(&nodes[i].Int, &nodes[2*i].Int, &nodes[2*i+1].Int)
		}
	}
	for i := 1; i < 2*n && ctx.Err() == nil; i++ {
		node, parent := &nodes[i], &nodes[i/2]
		switch {
		case !parent.inverted: // node 0 never is
			node.inverted = v.solver.Inverse(&node.Int, &node.Int, m)
		case i%2 == 0:
			next := &nodes[i+1]
			v.sibling.Set(&node.Int)
			multiply(&node.Int, &next.Int, &parent.Int)
			multiply(&next.Int, &v.sibling, &parent.Int)
			node.inverted, next.inverted = true, true
		}
		switch {
		case i >= n && node.inverted:
			store(items[i-n].index, &node.Int)
		case i >= n:
			store(items[i-n].index, nil)
		}
	}
}

// reduce is big.Int.Mod without its allocation of the quotient.
func (v *Inverter) reduce(z, x, m *big.Int) {
	v.quotient.QuoRem(x, m, z)
	if z.Sign() < 0 {
		z.Add(z, m)
	}
}
