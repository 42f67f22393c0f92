package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// matrixProduct is a matrix times some sets of bases. Its strips are of columns, and its bands of rows.
type matrixProduct struct {
	matrix      *matrix
	tiling      tiling
	size        Size
	x, inverses Span
}

func (p *matrixProduct) cut() (strips, bands int) {
	return round.DivUp(p.matrix.columns, p.tiling.columns), round.DivUp(p.matrix.rows, p.tiling.rows)
}

// tile is `height` rows of a matrix from `top` on, and `width` columns from `left` on. It has several sets only if it has all columns.
//
// Its bases are its columns' numbers in each set, then their inverses if the matrix is signed. A line is the digits
// that one row has at one place, for one set. Lines are numbered (place·sets + set)·height + row.
type tile struct {
	*matrixProduct
	top, left, height, width, sets int
}

func (p *matrixProduct) tile(strip, band int) tile {
	t := tile{matrixProduct: p, top: band * p.tiling.rows, left: strip * p.tiling.columns, sets: p.x.Len / p.matrix.columns}
	t.height = min(p.tiling.rows, p.matrix.rows-t.top)
	t.width = min(p.tiling.columns, p.matrix.columns-t.left)
	return t
}

func (t tile) results() int { return t.sets * t.height }
func (t tile) lines() int   { return t.tiling.places * t.results() }

func (t tile) baseCount() int {
	if t.matrix.signed {
		return 2 * t.sets * t.width
	}
	return t.sets * t.width
}

// bases returns those of a strip and then a one, or else the table of their powers.
func (p *matrixProduct) bases(w *work, strip int) Span {
	t := p.tile(strip, 0)
	n, own := t.baseCount(), t.sets*t.width
	setBases := func(bases Span) {
		w.copy(bases.slice(0, own), p.x.slice(t.left, t.left+own))
		w.copy(bases.slice(own, n), p.inverses.slice(t.left, t.left+own))
	}
	if p.tiling.buckets {
		bases := w.alloc(n + 1)
		setBases(bases)
		w.copy(bases.slice(n, n+1), w.one)
		return bases
	}
	table := w.alloc(n << p.tiling.window)
	setBases(table.slice(n, 2*n))
	w.fillTable(table, n)
	return table
}

// sort makes the lists to multiply: for each line, the bases in each digit's bucket, or else the table entries that its digits name.
func (p *matrixProduct) sort(ctx context.Context, s *sorting, strip, band int) (func(*work, Span) Span, error) {
	t := p.tile(strip, band)
	y, err := p.matrix.read(ctx, s, t)
	if err != nil {
		return nil, err
	}
	switch {
	case !p.tiling.buckets:
		err = t.sortLines(ctx, s, y, 1, t.listEntries)
		return func(w *work, table Span) Span {
			return w.weigh(t.results(), w.products(table, s.lists, s.index), p.tiling.window)
		}, err
	case p.matrix.padded:
		placing := Placing{Firsts: make([]uint32, t.lines()), Inverses: t.sets * t.width, One: t.baseCount(), Kept: p.tiling.blocks << p.tiling.window}
		for number := range placing.Firsts {
			placing.Firsts[number] = t.firstBase(number)
		}
		padding := newPadding(p.size, t.lines(), t.width, placing.Kept, piecesPerGroup)
		buckets, err := padding.prepare(ctx, p.size, s, placing, func() keyReader { return t.newKeyReader(y) })
		return func(w *work, bases Span) Span { return t.weighBuckets(w, buckets(w, bases)) }, err
	default:
		err = t.sortLines(ctx, s, y, 1<<p.tiling.window, fillBuckets)
		return func(w *work, bases Span) Span { return t.weighBuckets(w, w.products(bases, s.lists, s.index)) }, err
	}
}

// line is the digits of one, and what tells their bases.
type line struct {
	digits []uint16
	signs  []uint8
	// The first column's base lies at `first`, and its inverse `inverses` further on.
	first, inverses uint32
}

func (l *line) base(column int) uint32 {
	return l.first + uint32(column) + uint32(l.signs[column])*l.inverses
}

func (t tile) firstBase(number int) uint32 { return uint32(number / t.height % t.sets * t.width) }

// readLine fills a line's digits from some column on, with those of one block.
func (t tile) readLine(l *line, y exponents, number, block, from int) {
	place := block*t.tiling.places + number/t.results()
	first := y.first + number%t.height*y.stride + from
	y.magnitudes.digits(l.digits, first, place*t.tiling.window, t.tiling.window)
	l.signs = y.signs[first:][:len(l.digits)]
	l.first = t.firstBase(number)
	l.inverses = uint32(t.sets * t.width)
}

func (t tile) newKeyReader(y exponents) keyReader {
	var l line
	return func(keys []uint32, number, from int) {
		l.digits = memory.Resized(l.digits, len(keys))
		clear(keys)
		for block := range t.tiling.blocks {
			t.readLine(&l, y, number, block, from)
			first := uint32(block << t.tiling.window)
			for i, digit := range l.digits {
				nonzero := -uint32(digit) >> 31
				keys[i] += first*nonzero + uint32(digit)
			}
		}
		for i, sign := range l.signs {
			keys[i] = 2*keys[i] + uint32(sign)
		}
	}
}

// sortLines has `fill` make so many lists for each line, with their entries in the index from `start` on.
func (t tile) sortLines(ctx context.Context, s *sorting, y exponents, perLine int, fill func(lists []List, index []uint32, start uint32, l *line)) error {
	if err := s.resize(t.lines()*perLine, t.lines()*t.width); err != nil {
		return err
	}
	return parallel.ForWorkers(ctx, t.lines(), round.DivUp(numbersGrain, t.width+perLine), func() func(lo, hi int) {
		l := &line{digits: make([]uint16, t.width)}
		return func(lo, hi int) {
			for number := lo; number < hi; number++ {
				t.readLine(l, y, number, 0, 0)
				fill(s.lists[number*perLine:][:perLine], s.index, uint32(number*t.width), l)
			}
		}
	})
}

// fillBuckets sorts a line's bases by digit. The bucket of 0 is left empty.
func fillBuckets(buckets []List, index []uint32, start uint32, l *line) {
	placeBuckets(buckets, start, l.digits)
	for column, digit := range l.digits {
		bucket := &buckets[digit]
		index[bucket.Start+bucket.Count] = l.base(column)
		bucket.Count++
	}
	buckets[0].Count = 0
}

// listEntries names a line's table entries. Unless the matrix is padded, the digit 0 names none.
func (t tile) listEntries(lists []List, index []uint32, start uint32, l *line) {
	list, bases := List{Start: start}, uint32(t.baseCount())
	for column, digit := range l.digits {
		if t.matrix.padded || digit != 0 {
			index[start+list.Count] = uint32(digit)*bases + l.base(column)
			list.Count++
		}
	}
	lists[0] = list
}

// weighBuckets takes the lines' buckets to the results. On the way it finds, for each
// bit and result, the product of the bases whose exponents have that bit.
func (t tile) weighBuckets(w *work, buckets Span) Span {
	window, places, blocks := t.tiling.window, t.tiling.places, t.tiling.blocks
	results := t.results()
	g := newGrid(t.lines()*blocks, window)
	lists := make([]List, 0, t.matrix.bits*results)
	for bit := range t.matrix.bits {
		for result := range results {
			digit := bit / window
			block := (digit%places*results+result)*blocks + digit/places
			lists = append(lists, g.perBit[block*window+bit%window])
		}
	}
	return w.weigh(results, w.products(w.products(buckets, g.lines, g.buckets), lists, g.ofBit), 1)
}

// weigh returns n results. Result i is the product of x[k·n+i]^(2^(k·window)), by Horner's rule.
func (w *work) weigh(n int, x Span, window int) Span {
	z := w.alloc(n)
	w.copy(z, x.slice(x.Len-n, x.Len))
	for end := x.Len - n; end > 0; end -= n {
		for range window {
			w.multiply(z, z, z)
		}
		w.multiply(z, z, x.slice(end-n, end))
	}
	return z
}
