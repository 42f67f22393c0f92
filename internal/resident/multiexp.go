package resident

import (
	"cmp"
	"context"
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

const (
	// maxTerms is the most terms that share their squarings. More would save little.
	maxTerms = 8
	// measureGrain is how many terms a core validates at a time.
	measureGrain = 4096
)

// Product is x[0]^y[0]·x[1]^y[1]·… mod M. X and Y are equally long.
type Product struct {
	X, Y []*big.Int
	M    *big.Int
}

// Products is Len products, of which At returns one.
type Products struct {
	Len int
	At  func(i int) Product
}

// MultiExp is a batch of products, validated and divided into parts.
type MultiExp struct {
	// Failures is in order of index, and complete after Results.
	Failures []batch.Failure
	// Odd lists the valid products of odd moduli.
	Odd []int
	// Shape describes the odd products' terms, as if each were an exponentiation as large as the largest.
	Shape batch.Shape
	// Inverses counts those that the host has computed.
	Inverses int

	// products has each as one part.
	products []part
	// odd and even have the parts that are still to be computed, in order of owner.
	odd, even []*part
	// finished is in that order too.
	finished []*part

	mu       sync.Mutex
	progress func(done, total int)
	// Progress is reported by the share of the terms that are finished.
	terms, finishedTerms, reported int
}

// part is some terms of a product.
type part struct {
	Product
	owner int
	// bits is the length of the longest exponent.
	bits int

	done bool
	// result is nil if a base that needs an inverse has none. inverses counts those that the host computed.
	result   *big.Int
	inverses int
}

// NewMultiExp validates products. A long one has a part for each class of exponent,
// so that short exponents do not take the time of long ones.
func NewMultiExp(ctx context.Context, products Products, limits batch.Limits, progress func(done, total int)) (*MultiExp, error) {
	n := products.Len
	e := &MultiExp{products: make([]part, n), progress: progress, Odd: make([]int, 0, n), odd: make([]*part, 0, n)}
	all := make([]lengths, n)
	err := parallel.For(ctx, n, measureGrain/maxTerms, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			p := products.At(i)
			all[i] = measure(ctx, p, limits)
			e.products[i] = part{Product: p, owner: i, bits: all[i].longest}
		}
	})
	if err != nil {
		return nil, err
	}
	for i, l := range all {
		if l.err != nil {
			e.Failures = append(e.Failures, batch.Failure{Index: i, Err: l.err})
		} else {
			e.add(&e.products[i], l)
		}
	}
	return e, nil
}

// add divides a valid product into parts.
func (e *MultiExp) add(p *part, l lengths) {
	parts := &e.odd
	e.terms += len(p.X)
	if p.M.Bit(0) == 0 {
		parts = &e.even
	} else {
		e.Odd = append(e.Odd, p.owner)
		e.Shape.Count += len(p.X)
		e.Shape.ModBits = max(e.Shape.ModBits, p.M.BitLen())
		e.Shape.ExpBits = max(e.Shape.ExpBits, l.longest)
	}
	switch {
	case len(p.X) > maxTerms && batch.ExponentClass(l.shortest) != batch.ExponentClass(l.longest):
		*parts = append(*parts, divide(p)...)
	case l.longest > 0:
		*parts = append(*parts, p)
	}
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
	runs := make([]lengths, round.DivUp(len(p.X), measureGrain))
	l.shortest = batch.MaxLongExponentBits
	l.err = parallel.For(ctx, len(p.X), measureGrain, func(lo, hi int) {
		runs[lo/measureGrain] = measure(ctx, Product{p.X[lo:hi], p.Y[lo:hi], p.M}, limits)
	})
	for _, r := range runs {
		l = lengths{min(l.shortest, r.shortest), max(l.longest, r.longest), cmp.Or(l.err, r.err)}
	}
	return l
}

func divide(p *part) (parts []*part) {
	var index [bits.UintSize]int // of each class's part, from 1
	for t, y := range p.Y {
		if y.Sign() == 0 {
			continue
		}
		at := &index[batch.ExponentClass(y.BitLen())]
		if *at == 0 {
			parts = append(parts, &part{Product: Product{M: p.M}, owner: p.owner})
			*at = len(parts)
		}
		to := parts[*at-1]
		to.X, to.Y, to.bits = append(to.X, p.X[t]), append(to.Y, y), max(to.bits, y.BitLen())
	}
	return parts
}

// advance reports that some pieces are done. Only Results reports the last product.
func (e *MultiExp) advance(pieces []*part) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range pieces {
		p.done = true
		e.finishedTerms += len(p.X)
	}
	e.report(int(float64(e.finishedTerms) / float64(e.terms) * float64(len(e.products)-1)))
}

func (e *MultiExp) report(done int) {
	if e.progress != nil && done > e.reported {
		e.reported = done
		e.progress(done, len(e.products))
	}
}

// Results returns the products, and nil for those that fail. Run and RunEven must have succeeded.
func (e *MultiExp) Results(ctx context.Context) ([]*big.Int, error) {
	pieces := e.finished
	results := make([]*big.Int, len(e.products))
	err := parallel.For(ctx, len(results), 1+len(results)/256, func(lo, hi int) {
		at, _ := slices.BinarySearchFunc(pieces, lo, func(p *part, owner int) int { return p.owner - owner })
		for ; at < len(pieces) && pieces[at].owner < hi && ctx.Err() == nil; at++ {
			p := pieces[at]
			if z := results[p.owner]; z == nil {
				results[p.owner] = p.result
			} else if p.result != nil {
				z.Mod(z.Mul(z, p.result), p.M)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	var bad []int
	for _, p := range pieces {
		e.Inverses += p.inverses
		if p.result == nil {
			bad = append(bad, p.owner)
		}
	}
	e.Failures = union(e.Failures, failing(bad, batch.ErrNoInverse))
	failures := e.Failures
	for i := range results {
		if len(failures) > 0 && failures[0].Index == i {
			results[i], failures = nil, failures[1:]
		} else if results[i] == nil {
			results[i] = new(big.Int).Mod(powerOfTwo(0), e.products[i].M)
		}
	}
	e.report(len(results))
	return results, nil
}
