package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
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

func (t tile) places() int { return ceilDiv(t.matrix.bits, t.tiling.window) }

func (t tile) bases() int {
	if t.matrix.signed {
		return 2 * t.width
	}
	return t.width
}

// timesTile returns the product of the tile's terms in each row, times `before` unless that is nil.
func (r *Ring) timesTile(ctx context.Context, before *Value, t tile, x, inverses *Value) (*Value, error) {
	lists, index, err := t.sort(ctx)
	if err != nil {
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
			w.weigh(z, t.perBit(w, w.products(bases, lists, index)), 1)
		} else {
			table := w.alloc(t.bases() << t.tiling.window)
			setBases(table.slice(t.bases(), 2*t.bases()))
			w.fillTable(table, t.bases())
			w.weigh(z, w.products(table, lists, index), t.tiling.window)
		}
		if before != nil {
			w.multiply(z, z, before.span)
		}
		return z, nil
	})
}

// sort returns the lists to multiply: for each line, the bases of each digit's bucket,
// or else the table entries that its digits name. The digit 0 names nothing.
func (t tile) sort(ctx context.Context) (lists []List, index []uint32, err error) {
	window := t.tiling.window
	lines := t.places() * t.height
	perLine := 1
	if t.tiling.buckets {
		perLine <<= window
	}
	lists = make([]List, lines*perLine)
	index = make([]uint32, lines*t.width)
	err = parallel.For(ctx, lines, ceilDiv(numbersGrain, t.width+perLine), func() func(lo, hi int) {
		labels := make([]int32, t.width)
		names := make([]uint32, t.width)
		return func(lo, hi int) {
			for line := lo; line < hi; line++ {
				first := (t.top+line%t.height)*t.matrix.columns + t.left
				at := line / t.height * window
				for column := range t.width {
					labels[column], names[column] = t.term(first+column, column, at)
				}
				sortByLabel(lists[line*perLine:][:perLine], index, line*t.width, labels, names)
			}
		}
	})
	return lists, index, err
}

// term returns which of its line's lists a digit of exponent i goes to, and what it names there.
func (t *tile) term(i, column, at int) (label int32, name uint32) {
	digit := t.matrix.digit(i, at, t.tiling.window)
	if t.matrix.signed && t.matrix.negative(i) {
		column += t.width
	}
	switch {
	case digit == 0:
		return -1, 0
	case t.tiling.buckets:
		return digit, uint32(column)
	}
	return 0, uint32(int(digit)*t.bases() + column)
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
