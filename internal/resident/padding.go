package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// piecesPerGroup is how many pieces an average group is cut into, so that padding its last one adds little.
const piecesPerGroup = 8

// Padding multiplies up groups of numbers by steps whose sizes do not depend on those of the groups. Only the addresses do.
//
// There are some lines, each of which sorts its own entries into its own groups. A group is cut into pieces of one length,
// and its last piece is filled up with ones. Pieces of nothing but ones bring their number to the most that any line
// could need. The products of a group's pieces are its entries at the next level, until no group can have two.
type Padding struct {
	Lines, Entries, Groups int
	Levels                 []Level
}

// Level is so many Pieces of one Length in each line. The groups of at Least so many of the line's entries take part, and
// a piece has Covered of those. The products of all levels lie after a one: this level's, line by line, from FirstProduct on.
type Level struct{ Length, Pieces, Covered, Least, FirstProduct uint32 }

// newPadding plans for lines of at least one entry, and about so many pieces in an average group.
func newPadding(size Size, lines, entries, groups, groupPieces int) Padding {
	p := Padding{Lines: lines, Entries: entries, Groups: groups}
	covered, least, products := 1, 1, 1
	for least <= entries {
		left, takingPart := entries/covered, min(groups, entries/least)
		length := min(left/takingPart/groupPieces, left*lines/(2*size.Workers), maxPiece)
		length = min(max(length, minPiece), round.DivUp(entries, covered))
		length = round.Up(length, 2) // so that a piece's index is whole words
		covered *= length
		// Each group may end in a piece that is not full.
		pieces := takingPart + entries/covered
		p.Levels = append(p.Levels, Level{uint32(length), uint32(pieces), uint32(covered), uint32(least), uint32(products)})
		least = covered + 1
		products += lines * pieces
	}
	return p
}

func (l Level) entries() int { return int(l.Pieces) * int(l.Length) }

// perLine returns the pieces of all of a line's levels, and their entries.
func (p Padding) perLine() (pieces, entries int) {
	for _, l := range p.Levels {
		pieces += int(l.Pieces)
		entries += l.entries()
	}
	return pieces, entries
}

// LongestLevel returns the most entries that a line has at one level.
func (p Padding) LongestLevel() (entries int) {
	for _, l := range p.Levels {
		entries = max(entries, l.entries())
	}
	return entries
}

// Placing says where a padding's numbers lie. Entry i of a line is number Firsts[line] + i, or
// else its inverse, which lies Inverses further on. Number One is a one.
type Placing struct {
	Firsts        []uint32
	Inverses, One int
	// Kept is how many of each line's groups have a result.
	Kept int
}

// A keyReader gives the entries of a line their keys, from some entry on. A key is twice the entry's group, plus 1 for an inverse.
type keyReader func(keys []uint32, line, from int)

// Keys has those of every line, one line after another.
type Keys struct {
	All []uint16
	Placing
}

// maxKeyGroups is the most groups that Keys can tell apart.
const maxKeyGroups = 1 << 15

// Fold is [Stream].Fold with its lists and index.
type Fold func(z, x, one, m Span) error

// prepare does the host's part, and returns the machine's: that finds the products of the groups that are kept.
func (p Padding) prepare(ctx context.Context, size Size, s *sorting, placing Placing, newReader func() keyReader) (func(w *work, x Span) Span, error) {
	if !size.Sorts || p.Groups > maxKeyGroups {
		err := p.sortOnHost(ctx, s, placing, newReader)
		return func(w *work, x Span) Span {
			return p.products(w, x, placing.Kept, p.hostFolds(w.stream, s, placing.Kept))
		}, err
	}
	err := p.readKeys(ctx, s, newReader)
	return func(w *work, x Span) Span {
		return p.products(w, x, placing.Kept, p.sortOnMachine(w, Keys{s.digits, placing}))
	}, err
}

// sortOnMachine returns a [Sorter]'s folds. The first has most of the multiplications, and takes a [Shortcut] if there is one.
func (p Padding) sortOnMachine(w *work, keys Keys) (folds []Fold) {
	var pieces Span
	w.do(1, func() (err error) {
		folds, pieces, err = w.stream.(Sorter).Sort(p, keys)
		return err
	})
	shortcut, ok := w.stream.(Shortcut)
	if !ok || w.err != nil {
		return folds
	}
	ordinary := folds[0]
	folds[0] = func(z, x, one, m Span) error {
		const indexBits = 32
		listed := Powers{Table: x, Y: pieces, Window: indexBits, FixedWindow: indexBits, Digits: int(p.Levels[0].Length), Terms: 1}
		return shortcut.QuickestPowers(z, m, w.modulus, listed, func() error { return ordinary(z, x, one, m) })
	}
	return folds
}

// readKeys sets the sorting's digits to the keys.
func (p Padding) readKeys(ctx context.Context, s *sorting, newReader func() keyReader) error {
	if err := resize(&s.digits, p.Lines*p.Entries); err != nil {
		return err
	}
	// The lines often come from the columns of one table, so a core reads the same part of each in turn.
	length := min(p.Entries, numbersGrain)
	return parallel.ForWorkers(ctx, p.Lines*round.DivUp(p.Entries, length), 8*numbersGrain/length, func() func(lo, hi int) {
		read, room := newReader(), make([]uint32, length)
		return func(lo, hi int) {
			for part := lo; part < hi; part++ {
				line, from := part%p.Lines, part/p.Lines*length
				keys := room[:min(length, p.Entries-from)]
				read(keys, line, from)
				narrow := s.digits[line*p.Entries+from:][:len(keys)]
				for i, key := range keys {
					narrow[i] = uint16(key)
				}
			}
		}
	})
}

// products takes a fold for each level, and a last one that picks the results out of their products.
func (p Padding) products(w *work, x Span, kept int, folds []Fold) Span {
	pieces, _ := p.perLine()
	n := 1 + p.Lines*pieces
	z, all := w.alloc(p.Lines*kept), w.alloc(w.ScratchBytes(n*w.bytes())/w.bytes()).slice(0, n)
	w.copy(all.slice(0, 1), w.one)
	for i, l := range p.Levels {
		first := int(l.FirstProduct)
		own := all.slice(first, first+p.Lines*int(l.Pieces))
		w.do(own.Len, func() error { return folds[i](own, x, w.one, w.m) })
		x = all.slice(0, first+own.Len)
	}
	w.do(z.Len, func() error { return folds[len(p.Levels)](z, all, w.one, w.m) })
	return z
}
