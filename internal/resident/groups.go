package resident

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
)

// Groups sorts items into Count groups, once for each of Columns columns. Item i has the label
// Labels[i·Columns+c] in column c, which is below Count. A negative one leaves it out.
type Groups struct {
	Labels         []int
	Columns, Count int
}

// ProductByGroup returns the product of each group of each column, column by column.
func (r *Ring) ProductByGroup(ctx context.Context, x *Value, g Groups) (*Value, error) {
	n := x.Len()
	lists := make([]List, g.Columns*g.Count)
	index := make([]uint32, len(g.Labels))
	err := parallel.For(ctx, g.Columns, 1, func() func(lo, hi int) {
		labels := make([]int32, n)
		return func(column, _ int) {
			for i := range labels {
				labels[i] = int32(g.Labels[i*g.Columns+column])
			}
			sortByLabel(lists[column*g.Count:][:g.Count], index, column*n, labels, nil)
		}
	})
	if err != nil {
		return nil, err
	}
	var failures []batch.Failure
	for _, f := range x.Failures {
		for column, label := range g.Labels[f.Index*g.Columns:][:g.Columns] {
			if label >= 0 {
				failures = append(failures, batch.Failure{Index: column*g.Count + label, Err: f.Err})
			}
		}
	}
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		z := w.alloc(len(lists))
		w.copy(z, w.products(x.span, lists, index))
		return z, union(failures)
	})
}

// sortByLabel makes lists[l] name the items that have the label l, with the entries of index from
// `start` on. Item i is named names[i], or i if names is nil. One with a negative label is left out.
func sortByLabel(lists []List, index []uint32, start int, labels []int32, names []uint32) {
	clear(lists)
	for _, label := range labels {
		if label >= 0 {
			lists[label].Count++
		}
	}
	for l, list := range lists {
		lists[l] = List{Start: uint32(start)}
		start += int(list.Count)
	}
	for i, label := range labels {
		if label < 0 {
			continue
		}
		name := uint32(i)
		if names != nil {
			name = names[i]
		}
		list := &lists[label]
		index[list.Start+list.Count] = name
		list.Count++
	}
}

// RunningProduct cuts x into runs of a length that divides its own. It returns for each
// item the product of its run up to and including it.
func (r *Ring) RunningProduct(ctx context.Context, x *Value, length int) (*Value, error) {
	var failures []batch.Failure
	for _, f := range x.Failures {
		next := f.Index
		if len(failures) > 0 {
			next = max(next, failures[len(failures)-1].Index+1)
		}
		for end := (f.Index/length + 1) * length; next < end; next++ {
			failures = append(failures, batch.Failure{Index: next, Err: f.Err})
		}
	}
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		return w.running(x.span, length), failures
	})
}

// running multiplies neighbours, and finds the running products of those pairs. An item's
// result is then that of the last pair it completes, times itself if it begins the next.
func (w *work) running(x Span, length int) Span {
	z := w.alloc(x.Len)
	if length == 1 || x.Len == 0 {
		w.copy(z, x)
		return z
	}
	half := length / 2
	pairs := make([]List, 0, x.Len/length*half)
	completed := make([]List, x.Len)
	begun := make([]List, x.Len)
	for i := range uint32(x.Len) {
		completed[i].Place = i
		begun[i].Place = i
		at := int(i) % length
		if at%2 == 1 {
			pairs = append(pairs, List{Start: i - 1, Count: 2, Place: uint32(len(pairs))})
		} else {
			begun[i] = List{Start: i, Count: 1, Place: i}
		}
		if at > 0 {
			completed[i] = List{Start: uint32(len(pairs) - 1), Count: 1, Place: i}
		}
	}
	products := w.alloc(len(pairs))
	w.fold(products, x, pairs, nil)
	w.fold(z, w.running(products, half), completed, nil)
	factors := w.alloc(x.Len)
	w.fold(factors, x, begun, nil)
	w.multiply(z, z, factors)
	return z
}

// Join returns the items of the parts, one part after another.
func (r *Ring) Join(ctx context.Context, parts []*Value) (*Value, error) {
	var failures []batch.Failure
	n := 0
	for _, part := range parts {
		for _, f := range part.Failures {
			failures = append(failures, batch.Failure{Index: n + f.Index, Err: f.Err})
		}
		n += part.Len()
	}
	secret := slices.ContainsFunc(parts, func(v *Value) bool { return v.Secret })
	return r.compute(ctx, secret, func(w *work) (Span, []batch.Failure) {
		z := w.alloc(n)
		at := 0
		for _, part := range parts {
			w.copy(z.slice(at, at+part.Len()), part.span)
			at += part.Len()
		}
		return z, failures
	})
}

// Reveal returns a copy of x that is not secret. A failed item's residue, which nothing shows, is not copied.
func (r *Ring) Reveal(ctx context.Context, x *Value) (*Value, error) {
	return r.compute(ctx, false, func(w *work) (Span, []batch.Failure) {
		z := w.alloc(x.Len())
		if len(x.Failures) == 0 {
			w.copy(z, x.span)
			return z, nil
		}
		lists := make([]List, x.Len())
		for i := range uint32(len(lists)) {
			lists[i] = List{Start: i, Count: 1, Place: i}
		}
		for _, f := range x.Failures {
			lists[f.Index].Count = 0
		}
		w.fold(z, x.span, lists, nil)
		return z, x.Failures
	})
}
