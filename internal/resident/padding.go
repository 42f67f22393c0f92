package resident

import (
	"context"
	"runtime"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// piecesPerGroup is how many pieces an average group is cut into, so that padding its last one adds little.
const piecesPerGroup = 8

// padding multiplies up groups of numbers by steps whose sizes do not depend on those of the groups. Only the addresses do.
//
// There are some lines, each of which sorts its own entries into its own groups. A group is cut into pieces of one length,
// and its last piece is filled up with ones. Pieces of nothing but ones bring their number to the most that any line
// could need. The products of a group's pieces are its entries at the next level, until no group can have two.
type padding struct {
	lines, entries, groups int
	levels                 []level
}

// level is so many pieces of one length in each line.
type level struct{ pieces, length int }

// newPadding plans for lines of at least one entry.
func newPadding(size Size, lines, entries, groups int) padding {
	p := padding{lines: lines, entries: entries, groups: groups}
	// At each level an entry stands for `covered` of the line's own, and at most `unfinished` groups take part.
	covered, unfinished := 1, min(groups, entries)
	for unfinished > 0 {
		left := entries / covered
		length := min(left/unfinished/piecesPerGroup, left*lines/(2*size.Workers), maxPiece)
		length = min(max(length, minPiece), round.DivUp(entries, covered))
		covered *= length
		// A group of c entries has (c + covered - 1)/covered pieces.
		pieces := (int64(entries) + int64(unfinished)*int64(covered-1)) / int64(covered)
		p.levels = append(p.levels, level{int(pieces), length})
		unfinished = min(groups, entries/(covered+1))
	}
	return p
}

// perLine returns the pieces of all of a line's levels, and their entries.
func (p padding) perLine() (pieces, entries int) {
	for _, l := range p.levels {
		pieces += l.pieces
		entries += l.pieces * l.length
	}
	return pieces, entries
}

// A lineReader gives each entry of a line its group, and its place among the numbers to multiply.
type lineReader func(line int, groups, places []uint32)

// lineScratch holds what a core needs to sort a line.
var lineScratch memory.Spares[[]uint32]

// sort fills the index: the entries of every line's first level, those of the second, and so on, and then where each group's product
// ends up. The products of the pieces are numbered in the same order from 1 on, and 0 is a one. Among the numbers to multiply, a one lies at `one`.
func (p padding) sort(ctx context.Context, s *sorting, one int, newReader func() lineReader) error {
	_, entries := p.perLine()
	if err := s.resize(p.lines*max(p.levels[0].pieces, p.groups), p.lines*(entries+p.groups)); err != nil {
		return err
	}
	if err := memory.Check(4 * int64(min(p.lines, runtime.GOMAXPROCS(0))) * int64(2*p.entries+p.groups)); err != nil {
		return err
	}
	return parallel.ForWorkers(ctx, p.lines, round.DivUp(numbersGrain, entries+p.groups), func() func(lo, hi int) {
		read := newReader()
		return func(lo, hi int) {
			scratch := lineScratch.Get()
			defer lineScratch.Put(scratch)
			*scratch = memory.Resized(*scratch, 2*p.entries+p.groups)
			groups, places, counts := (*scratch)[:p.entries], (*scratch)[p.entries:2*p.entries], (*scratch)[2*p.entries:]
			for line := lo; line < hi; line++ {
				read(line, groups, places)
				ends := s.index[p.lines*entries+line*p.groups:][:p.groups]
				p.sortLine(s.index, line, uint32(one), groups, places, counts, ends)
				p.linkLevels(s.index, line, counts, ends)
			}
		}
	})
}

// sortLine fills a line's first level. It leaves each group's number of pieces in counts, and its first product in firsts.
func (p padding) sortLine(index []uint32, line int, one uint32, groups, places, counts, firsts []uint32) {
	l := p.levels[0]
	index = index[line*l.pieces*l.length:][:l.pieces*l.length]
	for i := range index {
		index[i] = one
	}
	clear(counts)
	for _, group := range groups {
		counts[group]++
	}
	length := uint32(l.length)
	next := firsts
	var piece uint32
	for group, count := range counts {
		next[group] = piece * length
		counts[group] = (count + length - 1) / length
		piece += counts[group]
	}
	for i, group := range groups {
		index[next[group]] = places[i]
		next[group]++
	}
	piece = uint32(1 + line*l.pieces)
	for group, count := range counts {
		firsts[group] = piece * min(count, 1)
		piece += count
	}
}

// linkLevels fills a line's other levels, after which each group's first product is its only one.
func (p padding) linkLevels(index []uint32, line int, counts, firsts []uint32) {
	before := 1
	for i, l := range p.levels[1:] {
		below := p.levels[i]
		index = index[p.lines*below.pieces*below.length:]
		before += p.lines * below.pieces
		own := index[line*l.pieces*l.length:][:l.pieces*l.length]
		clear(own)
		var piece uint32
		length := uint32(l.length)
		for group, count := range counts {
			if count < 2 {
				continue
			}
			for k := range count {
				own[piece*length+k] = firsts[group] + k
			}
			firsts[group] = uint32(before+line*l.pieces) + piece
			counts[group] = (count + length - 1) / length
			piece += counts[group]
		}
	}
}

// products returns the products of each line's first `kept` groups, by the index that sort has made.
func (p padding) products(w *work, x Span, s *sorting, kept int) Span {
	pieces, _ := p.perLine()
	all := w.alloc(1 + p.lines*pieces)
	w.copy(all.slice(0, 1), w.one)
	index, done := s.index, 1
	for _, l := range p.levels {
		n := p.lines * l.pieces
		s.lists = s.lists[:n]
		for i := range s.lists {
			s.lists[i] = List{Start: uint32(i * l.length), Count: uint32(l.length), Place: uint32(i)}
		}
		w.fold(all.slice(done, done+n), x, s.lists, index[:n*l.length])
		w.stream.Overlap()
		index = index[n*l.length:]
		done += n
		x = all.slice(0, done)
	}
	s.lists = s.lists[:p.lines*kept]
	for i := range s.lists {
		s.lists[i] = List{Start: index[i/kept*p.groups+i%kept], Count: 1, Place: uint32(i)}
	}
	z := w.alloc(len(s.lists))
	w.fold(z, all, s.lists, nil)
	return z
}
