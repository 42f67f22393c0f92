package resident

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/parallel"
)

const (
	// maxTerms is the most terms that share their squarings. More would save little.
	maxTerms = 8
	// concurrentTasks overlap packing with computing, and small tasks with each other.
	concurrentTasks = 8
	// minRoom is where shrinking stops being an answer to a lack of memory.
	minRoom = 4 << 10
	// measureGrain is how many terms a core validates at a time.
	measureGrain = 4096
)

// Product is x[0]^y[0]·x[1]^y[1]·… mod M. X and Y are equally long.
type Product struct {
	X, Y []*big.Int
	M    *big.Int
}

// MultiExp is a batch of products, validated and divided into parts.
type MultiExp struct {
	// Failures is in order of index, and complete after Run.
	Failures []batch.Failure
	// Shape describes the terms, as if each were an exponentiation as large as the largest.
	Shape batch.Shape
	// Inverses counts those that the host has computed.
	Inverses int

	products []Product
	parts    []part

	mu       sync.Mutex
	progress func(done, total int)
	reported int
}

// part is some terms of a product.
type part struct {
	Product
	owner int
	// bits is the length of the longest exponent.
	bits int

	// result is nil if a base that needs an inverse has none. inverses counts those that the host computed.
	result   *big.Int
	inverses int
}

// Backend is where a [MultiExp] runs.
type Backend struct {
	// Machine returns one for odd moduli of up to so many bits.
	Machine func(ctx context.Context, modBits int) (Machine, error)
	// Even computes a group of even moduli.
	Even func(ctx context.Context, g *batch.Group) error
}

// NewMultiExp validates products. A long one has a part for each class of exponent,
// so that short exponents do not take the time of long ones.
func NewMultiExp(ctx context.Context, products []Product, limits batch.Limits, progress func(done, total int)) (*MultiExp, error) {
	all := make([]lengths, len(products))
	err := parallel.For(ctx, len(products), measureGrain/maxTerms, func() func(lo, hi int) {
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				all[i] = measure(ctx, products[i], limits)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	e := &MultiExp{products: products, progress: progress, parts: make([]part, 0, len(products))}
	for i, p := range products {
		switch l := all[i]; {
		case l.err != nil:
			e.Failures = append(e.Failures, batch.Failure{Index: i, Err: l.err})
			continue
		case len(p.X) > maxTerms && batch.ExponentClass(l.shortest) != batch.ExponentClass(l.longest):
			e.parts = append(e.parts, divide(p, i)...)
		case l.longest > 0:
			e.parts = append(e.parts, part{Product: p, owner: i, bits: l.longest})
		}
		e.Shape.Count += len(p.X)
		e.Shape.ModBits, e.Shape.ExpBits = max(e.Shape.ModBits, p.M.BitLen()), max(e.Shape.ExpBits, all[i].longest)
	}
	return e, nil
}

// lengths is those of a product's exponents, or why it is bad.
type lengths struct {
	shortest, longest int
	err               error
}

func measure(ctx context.Context, p Product, limits batch.Limits) (l lengths) {
	if len(p.X) <= measureGrain {
		l.shortest, l.longest, l.err = batch.MeasureProduct(p.X, p.Y, p.M, limits)
		return l
	}
	runs := make([]lengths, ceilDiv(len(p.X), measureGrain))
	l.shortest, l.err = batch.MaxOperandBits, parallel.For(ctx, len(p.X), measureGrain, func() func(lo, hi int) {
		return func(lo, hi int) { runs[lo/measureGrain] = measure(ctx, Product{p.X[lo:hi], p.Y[lo:hi], p.M}, limits) }
	})
	for _, r := range runs {
		l = lengths{min(l.shortest, r.shortest), max(l.longest, r.longest), cmp.Or(l.err, r.err)}
	}
	return l
}

func divide(p Product, owner int) (parts []part) {
	var index [bits.UintSize]int // of each class's part, from 1
	for t, y := range p.Y {
		if y.Sign() == 0 {
			continue
		}
		at := &index[batch.ExponentClass(y.BitLen())]
		if *at == 0 {
			parts = append(parts, part{Product: Product{M: p.M}, owner: owner})
			*at = len(parts)
		}
		to := &parts[*at-1]
		to.X, to.Y, to.bits = append(to.X, p.X[t]), append(to.Y, y), max(to.bits, y.BitLen())
	}
	return parts
}

// Run returns the products, and nil for those that fail. After an error it may be called again.
func (e *MultiExp) Run(ctx context.Context, backend Backend) ([]*big.Int, error) {
	for shrink := 0; ; shrink += 2 {
		p, err := newPlan(ctx, backend, e.parts, shrink)
		if err != nil {
			return nil, err
		}
		switch err = e.runTasks(ctx, p); {
		case err == nil:
			return e.combine(ctx, p.pieces)
		case !errors.Is(err, device.ErrOutOfMemory) || p.room <= minRoom && p.concurrency == 1:
			return nil, err
		}
	}
}

func (e *MultiExp) runTasks(ctx context.Context, p *plan) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.concurrency)
	done := 0
	for _, t := range p.tasks {
		group.Go(func() error {
			if err := t.run(ctx, t.pieces); err != nil {
				return err
			}
			e.mu.Lock()
			defer e.mu.Unlock()
			done += len(t.pieces)
			e.report(int(float64(done) / float64(len(p.pieces)) * float64(len(e.products)-1)))
			return nil
		})
	}
	return group.Wait()
}

func (e *MultiExp) report(done int) {
	if e.progress != nil && done > e.reported {
		e.reported = done
		e.progress(done, len(e.products))
	}
}

// combine multiplies the results of each product's pieces, which are in order of owner.
func (e *MultiExp) combine(ctx context.Context, pieces []part) ([]*big.Int, error) {
	results := make([]*big.Int, len(e.products))
	err := parallel.For(ctx, len(results), 1+len(results)/256, func() func(lo, hi int) {
		return func(lo, hi int) {
			at, _ := slices.BinarySearchFunc(pieces, lo, func(p part, owner int) int { return p.owner - owner })
			for ; at < len(pieces) && pieces[at].owner < hi && ctx.Err() == nil; at++ {
				p := &pieces[at]
				if z := results[p.owner]; z == nil {
					results[p.owner] = p.result
				} else if p.result != nil {
					z.Mod(z.Mul(z, p.result), p.M)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	var bad []int
	for _, p := range pieces {
		if e.Inverses += p.inverses; p.result == nil {
			bad = append(bad, p.owner)
		}
	}
	e.Failures = union(e.Failures, failing(bad, batch.ErrNoInverse))
	failures := e.Failures
	for i, p := range e.products {
		if len(failures) > 0 && failures[0].Index == i {
			results[i], failures = nil, failures[1:]
		} else if results[i] == nil {
			results[i] = new(big.Int).Mod(powerOfTwo(0), p.M)
		}
	}
	e.report(len(results))
	return results, nil
}
