package resident

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
)

// Exp is x^y on its way. Its Groups are those of an ordinary job, whose
// bases are resident and are raised in place. The caller runs them.
type Exp struct {
	grouped
	ring *Ring
	x    *Value
	// column is the job's bases and results.
	column batch.Resident
	// copied, if not nil, is the copy of `plain` on the host, which the job then works on.
	copied []big.Word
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

// NewExp validates and groups n powers. The caller must Release the result.
func (r *Ring) NewExp(ctx context.Context, n int, x *Value, y Numbers) (*Exp, error) {
	e := &Exp{ring: r, x: x, column: batch.Resident{Len: n}}
	var err error
	e.grouped, err = r.splitExponents(ctx, &e.column, &e.column, x.Secret, y, r.limits.Exponent)
	e.Failures = union(x.failuresOf(n), e.Failures)
	return e, err
}

// Prepare brings the bases out of Montgomery form, so that the groups can run. With onHost,
// it copies them to the host's memory, from where they can share a batch with those of other moduli.
func (e *Exp) Prepare(ctx context.Context, onHost bool) (err error) {
	slots := e.arrange()
	e.plain, err = e.ring.compute(ctx, e.secret, func(w *work) (z Span, _ []batch.Failure) {
		bases := e.x.span
		if e.order == nil {
			z = w.alloc(e.n)
		} else {
			z = w.gather(bases, e.order)
			bases = z
		}
		w.multiply(z, bases, w.unit)
		if onHost {
			e.copied = make([]big.Word, z.Len*z.Width)
			w.read(z, copying(e.copied, z.Width, func(own, number []big.Word) { copy(own, number) }))
		}
		return z, nil
	})
	if err != nil {
		return err
	}
	e.column = e.plain.resident()
	if onHost {
		e.column = batch.Resident{Words: e.column.Words, Host: e.copied}
	}
	e.column.Len = e.n
	e.column.Slots = slots
	return nil
}

// copying returns the visitor that shows f each number beside its place in some words of the host.
func copying(words []big.Word, width int, f func(own, number []big.Word)) Visitor {
	return func() func(int, []big.Word) {
		return func(i int, number []big.Word) { f(words[i*width:][:width], number) }
	}
}

// enter brings the powers back into Montgomery form, and returns them.
func (e *Exp) enter(w *work) Span {
	powers := e.plain.span
	if e.copied != nil {
		w.write(powers, copying(e.copied, powers.Width, func(own, number []big.Word) { copy(number, own) }))
	}
	w.multiply(powers, w.rSquare, powers)
	return powers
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
	if e.order != nil {
		return e.ring.compute(ctx, e.secret, func(w *work) (Span, []batch.Failure) {
			z := w.ones(e.n)
			w.scatter(z, e.enter(w), e.order)
			return z, w.applySigns(z, &e.grouped)
		})
	}
	err := e.ring.inspect(ctx, e.secret, func(w *work) {
		e.plain.Failures = w.applySigns(e.enter(w), &e.grouped)
	})
	if err != nil {
		return nil, err
	}
	e.plain.Hold()
	return e.plain, nil
}

// Release gives up the memory of the work, but not that of its result.
func (e *Exp) Release() {
	clear(e.copied)
	e.plain.Release()
}
