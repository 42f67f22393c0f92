package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
)

// Exp is x^y on its way. Its Groups are those of an ordinary job, whose
// bases are resident and are raised in place. The caller runs them.
type Exp struct {
	grouped
	ring *Ring
	// plain has the bases, and then their powers, one group after another.
	plain *Value
	// order has the item of each, or is nil if they are all there in their own order.
	order []int
}

// grouped is the exponents of n items, without their signs, validated and grouped.
type grouped struct {
	batch.Split
	n        int
	secret   bool
	negative []int
}

// splitExponents groups the items of z = x^y, with exponents of up to maxBits bits unless they are secret.
func (r *Ring) splitExponents(ctx context.Context, z, x *batch.Resident, secretBase bool, y Numbers, maxBits int) (e grouped, err error) {
	e = grouped{n: z.Len, secret: secretBase || y.Secret, negative: y.makeAbsolute(z.Len)}
	if secretBase && len(e.negative) > 0 {
		return e, errSecretInverse
	}
	job := &batch.Job{Op: batch.ModExp, X: batch.Column{Resident: x}, Y: y.Column, M: r.packed, Out: batch.Column{Resident: z}, Interim: true}
	if y.Secret {
		job.Op = batch.ModExpSecret
		job.Public.Modulus = true
		if err := job.CheckWidths(r.limits); err != nil {
			return e, err
		}
	}
	e.Split, err = job.Split(ctx, batch.Limits{Modulus: r.limits.Modulus, Exponent: maxBits})
	if secretBase && !y.Secret {
		e.HideBases()
	}
	return e, err
}

// whole reports whether one group has all the items.
func (e *grouped) whole() bool { return len(e.Groups) == 1 && e.Groups[0].Count == e.n }

// applySigns inverts the powers whose exponents were negative, and returns all the items that have failed.
func (w *work) applySigns(z Span, e *grouped) []batch.Failure {
	return union(e.Failures, failing(w.invertItems(z, e.negative, w.modulus), batch.ErrNoInverse))
}

// BeginExp prepares n powers. The caller must Release the result.
func (r *Ring) BeginExp(ctx context.Context, n int, x *Value, y Numbers) (*Exp, error) {
	column := &batch.Resident{Len: n}
	split, err := r.splitExponents(ctx, column, column, x.Secret, y, r.limits.Exponent)
	if err != nil {
		return nil, err
	}
	e := &Exp{grouped: split, ring: r}
	e.Failures = union(x.failuresOf(n), e.Failures)
	slots := e.arrange()
	e.plain, err = r.compute(ctx, e.secret, func(w *work) (Span, []batch.Failure) {
		if e.order == nil {
			z := w.alloc(n)
			w.multiply(z, x.span, w.unit)
			return z, nil
		}
		z := w.gather(x.span, e.order)
		w.multiply(z, z, w.unit)
		return z, nil
	})
	if err != nil {
		return nil, err
	}
	*column = e.plain.resident()
	column.Len = n
	column.Slots = slots
	return e, nil
}

// arrange sets the order, and returns each item's position in it.
func (e *Exp) arrange() (slots []int) {
	if e.whole() {
		return nil
	}
	slots = make([]int, e.n)
	e.order = make([]int, 0, e.n)
	for _, g := range e.Groups {
		for _, item := range g.Items {
			slots[item] = len(e.order)
			e.order = append(e.order, item)
		}
	}
	return slots
}

// Result returns the powers, once all the groups have run.
func (e *Exp) Result(ctx context.Context) (*Value, error) {
	powers := e.plain.span
	if e.order != nil {
		return e.ring.compute(ctx, e.secret, func(w *work) (Span, []batch.Failure) {
			w.multiply(powers, w.rSquare, powers)
			z := w.ones(e.n)
			w.scatter(z, powers, e.order)
			return z, w.applySigns(z, &e.grouped)
		})
	}
	err := e.ring.inspect(ctx, e.secret, func(w *work) {
		w.multiply(powers, w.rSquare, powers)
		e.plain.Failures = w.applySigns(powers, &e.grouped)
	})
	if err != nil {
		return nil, err
	}
	e.plain.Hold()
	return e.plain, nil
}

// Release gives up the memory of the work, but not that of its result.
func (e *Exp) Release() { e.plain.Release() }
