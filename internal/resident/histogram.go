package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/round"
)

// itemsPerGroup is how many items a strip of a histogram should have for each group, since each strip pads every group.
const itemsPerGroup = 64

// These shape a histogram for a [Shortcut], which converts a strip's items on their way in and each piece on its way out.
const (
	// shortcutColumns is the fewest columns of labels that repay the first of those.
	shortcutColumns = 8
	// shortcutPieces takes the place of piecesPerGroup. On an H200, 4,096 groups took a quarter less time with it.
	shortcutPieces = 2
	// shortcutGrowth is how many times their room the converted items need, with the results.
	shortcutGrowth = 3
)

// Labels sorts items into Count groups, once for each of Columns columns. Both are positive.
type Labels struct {
	Columns, Count int
	// Read sets dst to the groups that the items from `first` on have in a column. Count stands for none.
	Read func(dst []uint32, column, first int)
}

// PaddedProductByGroup is ProductByGroup by steps whose sizes depend on no label. No item of x has failed.
func (r *Ring) PaddedProductByGroup(ctx context.Context, x *Value, labels Labels) (*Value, error) {
	if err := memory.Check(wordBytes * int64(labels.Columns*labels.Count*x.span.Width)); err != nil {
		return nil, err
	}
	size := r.machine.Size()
	h := histogram{Labels: labels, size: size, x: x.span, groupPieces: piecesPerGroup}
	fitting, needed := size.Room/size.bytes(), itemsPerGroup*min(labels.Count, MaxLen/itemsPerGroup)
	if size.Wave > 0 && labels.Columns >= shortcutColumns && needed <= fitting/shortcutGrowth {
		fitting /= shortcutGrowth
		h.groupPieces = shortcutPieces
	}
	h.width = evenShare(x.Len(), max(fitting, needed))
	pieces, entries := h.padding(labels.Columns, h.width).perLine()
	h.height = evenShare(labels.Columns, min(size.tileEntries(true)/entries, size.Room/tilesRunning/size.bytes()/(pieces+labels.Count)))
	return r.inTiles(ctx, x.Secret, h)
}

// evenShare returns the length of the fewest parts of n that are about equal and at most `most` long. It is at least 1.
func evenShare(n, most int) int {
	n = max(n, 1)
	return round.DivUp(n, round.DivUp(n, max(most, 1)))
}

// histogram has strips of `width` items, and bands of `height` columns of labels.
type histogram struct {
	Labels
	size          Size
	x             Span
	width, height int
	groupPieces   int
}

func (h histogram) padding(lines, items int) Padding {
	return newPadding(h.size, lines, items, h.Count+1, h.groupPieces)
}

func (h histogram) cut() (strips, bands int) {
	return max(1, round.DivUp(h.x.Len, h.width)), round.DivUp(h.Columns, h.height)
}

func (h histogram) items(strip int) Span {
	return h.x.slice(strip*h.width, min((strip+1)*h.width, h.x.Len))
}

// bases returns the items, and then a one.
func (h histogram) bases(w *work, strip int) Span {
	items := h.items(strip)
	bases := w.alloc(items.Len + 1)
	w.copy(bases.slice(0, items.Len), items)
	w.copy(bases.slice(items.Len, bases.Len), w.one)
	return bases
}

// sort gives the items of no group a group of their own, so that they cost what others do.
func (h histogram) sort(ctx context.Context, s *sorting, strip, band int) (func(*work, Span) Span, error) {
	n, top := h.items(strip).Len, band*h.height
	lines := min(h.height, h.Columns-top)
	if n == 0 {
		return func(w *work, _ Span) Span { return w.ones(lines * h.Count) }, nil
	}
	read := func(keys []uint32, line, from int) {
		h.Read(keys, top+line, strip*h.width+from)
		for i := range keys {
			keys[i] *= 2
		}
	}
	placing := Placing{Firsts: make([]uint32, lines), One: n, Kept: h.Count}
	return h.padding(lines, n).prepare(ctx, h.size, s, placing, func() keyReader { return read })
}

func (w *work) ones(n int) Span {
	z := w.alloc(n)
	w.copy(z, w.one)
	return z
}
