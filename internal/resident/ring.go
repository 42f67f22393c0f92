package resident

import (
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
)

// ErrSecret says that an operation cannot be done in constant time.
var ErrSecret = errors.New("this takes variable time, so it is refused for a secret")

// Ring is an odd modulus on a machine. Its operations take n items from operands that
// have n or one. They are safe for concurrent use, and the caller holds their operands.
type Ring struct {
	// Constants must be held during every operation.
	Constants *Value

	machine Machine
	moduli  moduli
	m       *big.Int
	packed  batch.Column // m again
	limits  batch.Limits
}

// NewRing prepares an odd, positive modulus that fits the machine.
func NewRing(ctx context.Context, machine Machine, m *big.Int, limits batch.Limits) (*Ring, error) {
	r := &Ring{machine: machine, m: new(big.Int).Set(m), packed: batch.Column{Data: m.Bytes()}, limits: limits}
	r.packed.Width = len(r.packed.Data)
	span, err := run(ctx, machine, false, func(w *work) Span {
		w.setModuli([]*big.Int{r.m})
		r.moduli = w.moduli
		return w.m
	})
	if err != nil {
		return nil, err
	}
	r.Constants = newValue(machine, span, false)
	return r, nil
}

// Trim gives up the memory that released values have left for reuse.
func (r *Ring) Trim() error { return r.machine.Trim() }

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

// placeholder stands for an operand that a job does not use.
var placeholder = batch.Column{Data: []byte{0}, Width: 1}

// split validates and groups n items, as for a batch. A secret x or y makes it a secret one.
func (r *Ring) split(ctx context.Context, op batch.Op, n int, x, y Numbers, limits batch.Limits) (batch.Split, error) {
	job := &batch.Job{Op: op, X: x.Column, Y: y.Column, M: r.packed, Out: batch.Column{Data: make([]byte, n), Width: 1}}
	if x.Secret || y.Secret {
		job.Op, job.Public.Modulus = batch.ModExpSecret, true
		if err := job.CheckWidths(r.limits); err != nil {
			return batch.Split{}, err
		}
	}
	return job.Split(ctx, limits)
}

// byGroup returns n results, of which f computes each group's. The other items are 1.
func (w *work) byGroup(n int, groups []*batch.Group, f func(z Span, g *batch.Group)) Span {
	z := w.alloc(n)
	if len(groups) == 1 && groups[0].Count == n {
		f(z, groups[0])
		return z
	}
	w.copy(z, w.one)
	for _, g := range groups {
		part := w.alloc(g.Count)
		f(part, g)
		w.scatter(z, part, g.Items)
	}
	return z
}

// Load returns the residues of x.
func (r *Ring) Load(ctx context.Context, x Numbers) (*Value, error) {
	split, err := r.split(ctx, batch.ModMul, x.Len(), x, Numbers{Column: placeholder}, r.limits)
	if err != nil {
		return nil, err
	}
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		z := w.byGroup(x.Len(), split.Groups, w.load)
		if x.Negative != nil {
			w.negate(z, x.negatives())
		}
		return z, split.Failures
	})
}

// load sets z to the residues of a group's X.
func (w *work) load(z Span, g *batch.Group) { w.enter(z, Bases(g)) }

// Bases returns the visitor that writes a group's X.
func Bases(g *batch.Group) Visitor {
	return func() func(int, []big.Word) {
		access := g.Access()
		return func(k int, number []big.Word) { access.X(number, k) }
	}
}

// Store writes the items of x to out, with nil or zero for those that have failed.
// After an error a packed out is all zero.
func (r *Ring) Store(ctx context.Context, out batch.Column, x *Value) error {
	if err := r.inspect(ctx, x.Secret, func(w *work) { w.leave(x.span, Storing(out, w.Words)) }); err != nil {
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
			if at, failed := slices.BinarySearchFunc(x.Failures, i, func(f batch.Failure, i int) int { return f.Index - i }); failed {
				failures = append(failures, batch.Failure{Index: k, Err: x.Failures[at].Err})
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
