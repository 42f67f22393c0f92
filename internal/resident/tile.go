package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// tile is `height` rows of a matrix from `top` on, and `width` columns from `left` on.
//
// Its bases are its columns' numbers, then their inverses if the matrix is signed. A line is the
// digits that one row has at one place. Lines are numbered place·height + row.
type tile struct {
	matrix                   *matrix
	tiling                   tiling
	top, left, height, width int
}

func (t tile) places() int { return round.DivUp(t.matrix.bits, t.tiling.window) }

func (t tile) bases() int {
	if t.matrix.signed {
		return 2 * t.width
	}
	return t.width
}

// timesTile returns the product of the tile's terms in each row, times `before` unless that is nil.
func (r *Ring) timesTile(ctx context.Context, before *Value, t tile, x, inverses *Value) (*Value, error) {
	s := sortings.Get()
	defer sortings.Put(s)
	if err := t.sort(ctx, s); err != nil {
		return nil, err
	}
	return r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) {
		setBases := func(bases Span) {
			w.copy(bases.slice(0, t.width), x.span.slice(t.left, t.left+t.width))
			w.copy(bases.slice(t.width, bases.Len), inverses.span.slice(t.left, t.left+t.width))
		}
		z := w.alloc(t.height)
		if t.tiling.buckets {
			bases := w.alloc(t.bases())
			setBases(bases)
			w.weigh(z, t.perBit(w, w.products(bases, s.lists, s.index)), 1)
		} else {
			table := w.alloc(t.bases() << t.tiling.window)
			setBases(table.slice(t.bases(), 2*t.bases()))
			w.fillTable(table, t.bases())
			w.weigh(z, w.products(table, s.lists, s.index), t.tiling.window)
		}
		if before != nil {
			w.multiply(z, z, before.span)
		}
		return z, nil
	})
}

// sort makes the lists to multiply: for each line, the bases in each digit's bucket,
// or else the table entries that its digits name. The digit 0 names nothing.
func (t tile) sort(ctx context.Context, s *sorting) error {
	window := t.tiling.window
	lines := t.places() * t.height
	perLine := 1
	if t.tiling.buckets {
		perLine <<= window
	}
	s.lists = memory.Resized(s.lists, lines*perLine)
	s.index = memory.Resized(s.index, lines*t.width)
	return parallel.ForWorkers(ctx, lines, round.DivUp(numbersGrain, t.width+perLine), func() func(lo, hi int) {
		digits := make([]uint16, t.width)
		return func(lo, hi int) {
			for line := lo; line < hi; line++ {
				first := (t.top+line%t.height)*t.matrix.columns + t.left
				t.matrix.digits(digits, first, line/t.height*window, window)
				signs := t.matrix.signs[first:][:t.width]
				if t.tiling.buckets {
					t.fillBuckets(s.lists[line*perLine:][:perLine], s.index, uint32(line*t.width), digits, signs)
				} else {
					s.lists[line] = t.listEntries(s.index, uint32(line*t.width), digits, signs)
				}
			}
		}
	})
}

// fillBuckets sorts a line's bases by digit, into the index from `start` on.
func (t tile) fillBuckets(buckets []List, index []uint32, start uint32, digits []uint16, signs []uint8) {
	placeBuckets(buckets, start, digits)
	for column, digit := range digits {
		bucket := &buckets[digit]
		index[bucket.Start+bucket.Count] = uint32(column + int(signs[column])*t.width)
		bucket.Count++
	}
	buckets[0].Count = 0
}

// listEntries names a line's table entries, in the index from `start` on.
func (t tile) listEntries(index []uint32, start uint32, digits []uint16, signs []uint8) List {
	list, bases := List{Start: start}, t.bases()
	for column, digit := range digits {
		if digit != 0 {
			index[start+list.Count] = uint32(int(digit)*bases + column + int(signs[column])*t.width)
			list.Count++
		}
	}
	return list
}

// perBit takes the lines' buckets to the product, for each bit and row, of the bases whose exponents have that bit.
func (t tile) perBit(w *work, buckets Span) Span {
	window := t.tiling.window
	g := newGrid(t.places()*t.height, window)
	lists := make([]List, 0, t.matrix.bits*t.height)
	for bit := range t.matrix.bits {
		for row := range t.height {
			line := bit/window*t.height + row
			lists = append(lists, g.perBit[line*window+bit%window])
		}
	}
	return w.products(w.products(buckets, g.lines, g.buckets), lists, g.ofBit)
}

// weigh sets z[i] to the product of x[k·z.Len+i]^(2^(k·window)), by Horner's rule.
func (w *work) weigh(z, x Span, window int) {
	w.copy(z, x.slice(x.Len-z.Len, x.Len))
	for end := x.Len - z.Len; end > 0; end -= z.Len {
		for range window {
			w.multiply(z, z, z)
		}
		w.multiply(z, z, x.slice(end-z.Len, end))
	}
}
