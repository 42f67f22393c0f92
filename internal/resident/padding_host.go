package resident

import (
	"context"
	"runtime"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// lineScratch holds what a core needs to sort a line.
var lineScratch memory.Spares[[]uint32]

// sortOnHost fills the index: the entries of every line's first level, those of the second, and so on, and then each group's product.
func (p Padding) sortOnHost(ctx context.Context, s *sorting, placing Placing, newReader func() keyReader) error {
	_, entries := p.perLine()
	if err := s.resize(p.Lines*max(int(p.Levels[0].Pieces), p.Groups), p.Lines*(entries+p.Groups)); err != nil {
		return err
	}
	if err := memory.Check(4 * int64(min(p.Lines, runtime.GOMAXPROCS(0))) * int64(p.Entries+p.Groups)); err != nil {
		return err
	}
	return parallel.ForWorkers(ctx, p.Lines, round.DivUp(numbersGrain, entries+p.Groups), func() func(lo, hi int) {
		read := newReader()
		return func(lo, hi int) {
			scratch := lineScratch.Get()
			defer lineScratch.Put(scratch)
			*scratch = memory.Resized(*scratch, p.Entries+p.Groups)
			keys, counts := (*scratch)[:p.Entries], (*scratch)[p.Entries:]
			for line := lo; line < hi; line++ {
				read(keys, line, 0)
				products := s.index[p.Lines*entries+line*p.Groups:][:p.Groups]
				p.sortLine(s.index, line, placing, keys, counts, products)
				p.linkLevels(s.index, line, counts, products)
			}
		}
	})
}

// sortLine fills a line's first level. It leaves each group's number of pieces in counts, and its first product in products.
func (p Padding) sortLine(index []uint32, line int, placing Placing, keys, counts, products []uint32) {
	l := p.Levels[0]
	index = index[line*l.entries():][:l.entries()]
	for i := range index {
		index[i] = uint32(placing.One)
	}
	clear(counts)
	for _, key := range keys {
		counts[key/2]++
	}
	next := products
	var piece uint32
	for group, count := range counts {
		next[group] = piece * l.Length
		counts[group] = (count + l.Length - 1) / l.Length
		piece += counts[group]
	}
	for i, key := range keys {
		index[next[key/2]] = placing.Firsts[line] + uint32(i) + key%2*uint32(placing.Inverses)
		next[key/2]++
	}
	product := l.FirstProduct + uint32(line)*l.Pieces
	for group, count := range counts {
		products[group] = product * min(count, 1)
		product += count
	}
}

// linkLevels fills a line's other levels, after which each group's first product is its only one.
func (p Padding) linkLevels(index []uint32, line int, counts, products []uint32) {
	for below, l := range p.Levels[1:] {
		index = index[p.Lines*p.Levels[below].entries():]
		own := index[line*l.entries():][:l.entries()]
		clear(own)
		var piece uint32
		for group, count := range counts {
			if count < 2 {
				continue
			}
			for k := range count {
				own[piece*l.Length+k] = products[group] + k
			}
			products[group] = l.FirstProduct + uint32(line)*l.Pieces + piece
			counts[group] = (count + l.Length - 1) / l.Length
			piece += counts[group]
		}
	}
}

// hostFolds is [Sorter].Sort after sortOnHost.
func (p Padding) hostFolds(stream Stream, s *sorting, kept int) (folds []Fold) {
	rest := s.index
	for _, l := range p.Levels {
		index := rest[:p.Lines*l.entries()]
		rest = rest[len(index):]
		folds = append(folds, func(z, x, one, m Span) error {
			lists := s.lists[:z.Len]
			for i := range uint32(z.Len) {
				lists[i] = List{Start: i * l.Length, Count: l.Length, Place: i}
			}
			return stream.Fold(z, x, one, m, lists, index)
		})
	}
	return append(folds, func(z, x, one, m Span) error {
		lists := s.lists[:z.Len]
		for i := range lists {
			lists[i] = List{Start: rest[i/kept*p.Groups+i%kept], Count: 1, Place: uint32(i)}
		}
		return stream.Fold(z, x, one, m, lists, nil)
	})
}
