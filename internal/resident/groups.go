package resident

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// Groups sorts items into Count groups, once for each of Columns columns. Item i has the label
// Labels[i·Columns+c] in column c, which is below Count. A negative one leaves it out.
type Groups struct {
	Labels         []int
	Columns, Count int
}

// ProductByGroup returns the product of each group of each column, column by column.
func (r *Ring) ProductByGroup(ctx context.Context, x *Value, g Groups) (*Value, error) {
	// One stray label can ask for a billion groups, and sorting them takes gigabytes too.
	if err := memory.Check(wordBytes * int64(g.Columns*g.Count*x.span.Width)); err != nil {
		return nil, err
	}
	s := sortings.Get()
	defer sortings.Put(s)
	if err := g.sort(ctx, s); err != nil {
		return nil, err
	}
	var failures []batch.Failure
	for _, f := range x.Failures {
		g.eachMember(f.Index, f.Index+1, func(_, group int) { failures = append(failures, batch.Failure{Index: group, Err: f.Err}) })
	}
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		z := w.alloc(len(s.lists))
		w.copy(z, w.products(x.span, s.lists, s.index))
		return z, union(failures)
	})
}

// sort makes a list of each group's items. The cores count the groups' members in a band of
// items each, which tells them where in the index each band's members go.
func (g Groups) sort(ctx context.Context, s *sorting) error {
	const leastBand = 1 << 15
	n, groups := len(g.Labels)/g.Columns, g.Columns*g.Count
	band := round.DivUp(max(leastBand, groups), g.Columns)
	// next has a counter for each band and group.
	next := make([][]uint32, round.DivUp(n, band))
	err := parallel.For(ctx, n, band, func(lo, hi int) {
		counts := make([]uint32, groups)
		g.eachMember(lo, hi, func(_, group int) { counts[group]++ })
		next[lo/band] = counts
	})
	if err != nil {
		return err
	}

	if err := s.resize(groups, len(g.Labels)); err != nil {
		return err
	}
	var end uint32
	for group := range s.lists {
		start := end
		for _, counts := range next {
			counts[group], end = end, end+counts[group]
		}
		s.lists[group] = List{Start: start, Count: end - start}
	}
	s.index = s.index[:end]
	return parallel.For(ctx, n, band, func(lo, hi int) {
		own, index := next[lo/band], s.index
		g.eachMember(lo, hi, func(item, group int) {
			index[own[group]] = uint32(item)
			own[group]++
		})
	})
}

// eachMember calls f for each group of each item from lo up to hi. Groups are numbered column by column.
func (g Groups) eachMember(lo, hi int, f func(item, group int)) {
	for item := lo; item < hi; item++ {
		for column, label := range g.Labels[item*g.Columns:][:g.Columns] {
			if label >= 0 {
				f(item, column*g.Count+label)
			}
		}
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
	if !w.hostFits(3 * x.Len) {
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

// RevealProduct returns x·y, which is not secret. They are equally long, and one of them masks the other.
func (r *Ring) RevealProduct(ctx context.Context, x, y *Value) (*Value, error) {
	return r.compute(ctx, false, func(w *work) (Span, []batch.Failure) {
		z := w.alloc(x.Len())
		w.multiply(z, x.span, y.span)
		return z, union(x.Failures, y.Failures)
	})
}
