package resident

import (
	"context"
	"errors"
	"math/big"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// ErrSecret says that an operation cannot be done in constant time.
var ErrSecret = errors.New("this takes variable time, so it is refused for a secret")

// Ring is an odd modulus on a machine. Its operations take n items from operands that
// have n or one. They are safe for concurrent use, and the caller holds the ring and their operands.
// It starts with one holder.
type Ring struct {
	holders   atomic.Int64
	constants *Value

	machine Machine
	moduli  moduli
	m       *big.Int
	packed  batch.Column // m again
	limits  batch.Limits
}

// NewRing prepares an odd, positive modulus that fits the machine.
func NewRing(ctx context.Context, machine Machine, m *big.Int, limits batch.Limits) (*Ring, error) {
	r := &Ring{machine: machine, m: new(big.Int).Set(m), packed: batch.Pack(round.DivUp(m.BitLen(), 8), m), limits: limits}
	span, err := run(ctx, machine, false, func(w *work) Span {
		w.setModuli([]*big.Int{r.m})
		r.moduli = w.moduli
		return w.m
	})
	if err != nil {
		return nil, err
	}
	r.constants = newValue(machine, span, false)
	r.Hold()
	return r, nil
}

// Hold adds a holder. Only a holder may call it.
func (r *Ring) Hold() { r.holders.Add(1) }

// Release removes a holder, who has released its values first. The last one
// gives up the ring's memory, and all that the values have left for reuse.
func (r *Ring) Release() error {
	if r.holders.Add(-1) > 0 {
		return nil
	}
	r.constants.Release()
	return r.machine.Trim()
}

// compute returns the value that f makes.
func (r *Ring) compute(ctx context.Context, secret bool, f func(*work) (Span, []batch.Failure)) (*Value, error) {
	var failures []batch.Failure
	span, err := run(ctx, r.machine, secret, func(w *work) (z Span) {
		w.moduli = r.moduli
		z, failures = f(w)
		return z
	})
	if err != nil {
		return nil, err
	}
	v := newValue(r.machine, span, secret)
	v.Failures = failures
	return v, nil
}

// inspect is compute for an f that makes nothing.
func (r *Ring) inspect(ctx context.Context, secret bool, f func(*work)) error {
	_, err := r.compute(ctx, secret, func(w *work) (Span, []batch.Failure) {
		f(w)
		return Span{}, nil
	})
	return err
}

// Size describes the ring's machine.
func (r *Ring) Size() Size { return r.machine.Size() }

// Load returns the residues of x.
func (r *Ring) Load(ctx context.Context, x Numbers) (*Value, error) {
	failures, err := x.CheckOperands(x.Secret)
	if err != nil {
		return nil, err
	}
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		z := w.alloc(x.Len())
		w.enterShort(z, x.Width, func() func(int, []big.Word) {
			var reducer batch.Reducer
			return func(i int, number []big.Word) {
				if failureOf(failures, i) != nil {
					fill(number, powerOfTwo(0))
				} else {
					reducer.Reduce(number, &x.Column, &r.packed, i, x.Secret)
				}
			}
		})
		if x.Negative != nil {
			w.negate(z, x.negatives())
		}
		return z, failures
	})
}

// Plain shows f the plain numbers of x·factor where they lie, a part at a time. The part begins with item `first`.
func (r *Ring) Plain(ctx context.Context, x *Value, factor *big.Int, f func(first int, part batch.Column) error) error {
	size := r.Size()
	most := max(1, size.Room/size.bytes())
	for first := 0; first < x.Len(); first += most {
		part, err := r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
			// A factor that is not in Montgomery form takes the product out of it.
			plainFactor := w.alloc(1)
			w.write(plainFactor, filling(func(int) *big.Int { return factor }))
			z := w.alloc(min(most, x.Len()-first))
			w.multiply(z, x.span.slice(first, first+z.Len), plainFactor)
			return z, nil
		})
		if err != nil {
			return err
		}
		err = parallel.Catch(func() error { return f(first, batch.Column{Resident: new(part.resident())}) })
		part.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// Store writes the items of x to out, with nil or zero for those that have failed.
// After an error a packed out is all zero.
func (r *Ring) Store(ctx context.Context, out batch.Column, x *Value) error {
	if err := r.inspect(ctx, x.Secret, func(w *work) { w.leave(x.span, storing(out, w.Words)) }); err != nil {
		clear(out.Data)
		return err
	}
	for _, f := range x.Failures {
		if out.Width == 0 {
			out.Ints[f.Index] = nil
		} else {
			clear(out.Data[f.Index*out.Width:][:out.Width])
		}
	}
	return nil
}

// Apply returns x op y, for any op but Compare.
func (r *Ring) Apply(ctx context.Context, op Op, n int, x, y *Value) (*Value, error) {
	return r.compute(ctx, x.Secret || y.Secret, func(w *work) (Span, []batch.Failure) {
		z := w.alloc(n)
		w.apply(op, z, x.span, y.span)
		return z, union(x.failuresOf(n), y.failuresOf(n))
	})
}

// MulAdd returns x·a + b, for public a and b of any sign and size.
func (r *Ring) MulAdd(ctx context.Context, x *Value, a, b *big.Int) (*Value, error) {
	residues := []*big.Int{new(big.Int).Mod(a, r.m), new(big.Int).Mod(b, r.m)}
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		z, constants := w.alloc(x.Len()), w.alloc(len(residues))
		w.enter(constants, filling(func(i int) *big.Int { return residues[i] }))
		w.multiply(z, x.span, constants.slice(0, 1))
		w.apply(Add, z, z, constants.slice(1, 2))
		return z, x.Failures
	})
}

// Equal reports for each item whether x and y are the same and neither has failed.
func (r *Ring) Equal(ctx context.Context, n int, x, y *Value) ([]bool, []batch.Failure, error) {
	var equal []bool
	err := r.inspect(ctx, x.Secret || y.Secret, func(w *work) { equal = w.equal(n, x.span, y.span) })
	if err != nil {
		return nil, nil, err
	}
	failures := union(x.failuresOf(n), y.failuresOf(n))
	for _, f := range failures {
		equal[f.Index] = false
	}
	return equal, failures, nil
}

// Gather returns the items of x that the indices name, all of which it has.
func (r *Ring) Gather(ctx context.Context, x *Value, indices []int) (*Value, error) {
	return r.compute(ctx, x.Secret, func(w *work) (z Span, failures []batch.Failure) {
		z = w.gather(x.span, indices)
		for k, i := range indices {
			if err := failureOf(x.Failures, i); err != nil {
				failures = append(failures, batch.Failure{Index: k, Err: err})
			}
		}
		return z, failures
	})
}

// Product returns one item: the product of all those of x.
func (r *Ring) Product(ctx context.Context, x *Value) (*Value, error) {
	return r.compute(ctx, x.Secret, func(w *work) (z Span, failures []batch.Failure) {
		z = w.alloc(1)
		w.copy(z, w.products(x.span, []List{{Count: uint32(x.Len())}}, nil))
		if len(x.Failures) > 0 {
			failures = failing([]int{0}, x.Failures[0].Err)
		}
		return z, failures
	})
}
