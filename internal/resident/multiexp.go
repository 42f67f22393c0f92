package resident

import (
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

// part is some terms of a product, with the signs of their exponents dealt with.
type part struct {
	Product
	owner int
	// bits is the length of the longest exponent.
	bits int
	// divides says that the owner is divided by this part.
	divides bool
	result  *big.Int
}

// Backend is where a [MultiExp] runs.
type Backend struct {
	// Machine returns one for odd moduli of up to so many bits.
	Machine func(ctx context.Context, modBits int) (Machine, error)
	// Even computes a group of even moduli.
	Even func(ctx context.Context, g *batch.Group) error
}

// NewMultiExp validates products. A short one is one part, whose bases are inverted
// as its signs require. A long one has a part for each sign and class of exponent.
func NewMultiExp(ctx context.Context, products []Product, limits batch.Limits, progress func(done, total int)) (*MultiExp, error) {
	e := &MultiExp{products: products, progress: progress, parts: make([]part, 0, len(products))}
	for i, p := range products {
		expBits, err := batch.MeasureProduct(p.X, p.Y, p.M, limits)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			e.Failures = append(e.Failures, batch.Failure{Index: i, Err: err})
			continue
		case len(p.X) > maxTerms:
			e.parts = append(e.parts, divide(p, i)...)
		case len(p.X) > 0:
			e.parts = append(e.parts, part{Product: p, owner: i, bits: expBits})
		}
		e.Shape.Count += len(p.X)
		e.Shape.ModBits, e.Shape.ExpBits = max(e.Shape.ModBits, p.M.BitLen()), max(e.Shape.ExpBits, expBits)
	}
	return e, e.invertBases(ctx)
}

func divide(p Product, owner int) (parts []part) {
	var index [2][bits.UintSize]int // of each sign's and class's part, from 1
	for t, y := range p.Y {
		if y.Sign() == 0 {
			continue
		}
		at := &index[(y.Sign()+1)/2][batch.ExponentClass(y.BitLen())]
		if *at == 0 {
			parts = append(parts, part{Product: Product{M: p.M}, owner: owner, divides: y.Sign() < 0})
			*at = len(parts)
		}
		to := &parts[*at-1]
		to.X, to.Y, to.bits = append(to.X, p.X[t]), append(to.Y, y), max(to.bits, y.BitLen())
	}
	return parts
}

// invertBases replaces the bases of short products that have negative exponents.
func (e *MultiExp) invertBases(ctx context.Context) error {
	var (
		slots  []**big.Int
		x, m   []*big.Int
		owners []int
	)
	for i := range e.parts {
		p, copied := &e.parts[i], false
		for t, y := range p.Y {
			if y.Sign() < 0 && !p.divides {
				if !copied {
					p.X, copied = slices.Clone(p.X), true
				}
				slots, x, m, owners = append(slots, &p.X[t]), append(x, p.X[t]), append(m, p.M), append(owners, p.owner)
			}
		}
	}
	inverses, err := e.invert(ctx, x, m, owners)
	for k, inverse := range inverses {
		*slots[k] = inverse
	}
	return err
}

// invert is batch.Invert, but gives 0 for a number with no inverse, whose owner fails.
func (e *MultiExp) invert(ctx context.Context, x, m []*big.Int, owners []int) ([]*big.Int, error) {
	inverses, err := batch.Invert(ctx, x, m)
	if err != nil {
		return nil, err
	}
	var bad []int
	for k, inverse := range inverses {
		if inverse == nil {
			inverses[k], bad = new(big.Int), append(bad, owners[k])
		}
	}
	e.Failures, e.Inverses = union(e.Failures, failing(bad, batch.ErrNoInverse)), e.Inverses+len(x)
	return inverses, nil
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
	var (
		x, m   []*big.Int
		owners []int
	)
	// All but the first of a product's divisors are multiplied into that, so that it needs one inverse.
	divisors := map[int]*part{}
	for i := range pieces {
		if p := &pieces[i]; p.divides && divisors[p.owner] == nil {
			divisors[p.owner], x, m, owners = p, append(x, p.result), append(m, p.M), append(owners, p.owner)
		}
	}
	results := make([]*big.Int, len(e.products))
	err := parallel.For(ctx, len(results), 1+len(results)/256, func() func(lo, hi int) {
		return func(lo, hi int) {
			at, _ := slices.BinarySearchFunc(pieces, lo, func(p part, owner int) int { return p.owner - owner })
			for ; at < len(pieces) && pieces[at].owner < hi && ctx.Err() == nil; at++ {
				switch p := &pieces[at]; {
				case !p.divides:
					results[p.owner] = timesMod(results[p.owner], p.result, p.M)
				case divisors[p.owner] != p:
					timesMod(divisors[p.owner].result, p.result, p.M)
				}
			}
		}
	})
	if err == nil {
		x, err = e.invert(ctx, x, m, owners)
	}
	if err != nil {
		return nil, err
	}
	for k, i := range owners {
		results[i] = timesMod(results[i], x[k], m[k])
	}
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

// timesMod sets z to z·x mod m and returns it. For a nil z it returns x.
func timesMod(z, x, m *big.Int) *big.Int {
	if z == nil {
		return x
	}
	return z.Mod(z.Mul(z, x), m)
}
