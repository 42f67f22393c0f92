package gpu

import (
	"cmp"
	"math"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// listKernels are those of kernels/operations/lists.cu.
type listKernels struct{ widen, count, total, scan, scatter, pad, finish card.Function }

func loadListKernels(l *card.Loader) listKernels {
	load := func(name string) card.Function { return l.Function(kernels.Lists, name) }
	return listKernels{load("widen"), load("count"), load("total"), load("scan"), load("scatter"), load("pad"), load("finish")}
}

// launchThreads runs one of them with at least so many threads.
func (s *Steps) launchThreads(k card.Function, threads int, args ...uint64) {
	s.q.Launch(k, k.Covering(threads), 0, args...)
}

// Widen sets z to the shorter numbers of x.
func (s *Steps) Widen(z, x resident.Span) error {
	if err := s.begin(z.Len > s.wave()); err != nil {
		return err
	}
	const width = 8 / wordBytes
	s.launchThreads(s.lists.widen, z.Len*z.Width/width, arg(z), arg(x), uint64(z.Len), uint64(z.Width/width), uint64(x.Width/width))
	return s.q.Err()
}

// sortBands returns how many threads share a line. One thread's entries follow one another, as do a group's
// counters, which a square root balances. But a line has at most about two counters for each entry.
func sortBands(p resident.Padding) int {
	return round.DivUp(p.Entries, max(int(math.Sqrt(float64(p.Entries))), p.Groups/2))
}

// scratchPart is so many words of 32 bits, and where to note their address.
type scratchPart struct {
	address *uint64
	words   int
}

// divideScratch puts the parts into one block.
func (s *Steps) divideScratch(parts ...scratchPart) error {
	words := 0
	for _, part := range parts {
		words += part.words
	}
	at, err := s.allocScratch(s.Size().ScratchBytes(4 * words))
	for _, part := range parts {
		*part.address = uint64(at)
		at += cuda.Ptr(4 * part.words)
	}
	return err
}

// Sort uploads nothing but the keys, and makes every list on the card. So the host need not wait between the folds.
func (s *Steps) Sort(p resident.Padding, keys resident.Keys) (folds []resident.Fold, pieces resident.Span, err error) {
	const listWords, spareWords = 3, wordBytes / 4
	bands := sortBands(p)
	counterWords := p.Lines * bands * p.Groups
	// The levels take turns in the lists and the index. The first has the most pieces.
	var counters, sizes, starts, sorted, lists, index uint64
	failure := s.divideScratch(
		scratchPart{&counters, counterWords},
		scratchPart{&sizes, p.Lines * p.Groups},
		scratchPart{&starts, p.Lines * p.Groups},
		scratchPart{&sorted, p.Lines * p.Entries},
		scratchPart{&lists, listWords * p.Lines * max(int(p.Levels[0].Pieces), keys.Kept)},
		scratchPart{&index, p.Lines*p.LongestLevel() + spareWords},
	)
	sent := func(at cuda.Ptr, err error) uint64 {
		failure = cmp.Or(failure, err)
		return uint64(at)
	}
	levels, firsts, all := sent(send(s, p.Levels)), sent(send(s, keys.Firsts)), sent(send(s, keys.All))
	if failure != nil {
		return nil, pieces, failure
	}

	k, lines, entries, groups := &s.lists, uint64(p.Lines), uint64(p.Entries), uint64(p.Groups)
	s.q.Zero(cuda.Ptr(counters), 4*counterWords)
	s.launchThreads(k.count, p.Lines*bands, counters, all, lines, entries, groups, uint64(bands))
	s.launchThreads(k.total, p.Lines*p.Groups, sizes, counters, lines, groups, uint64(bands))
	s.launchThreads(k.scan, p.Lines, starts, sizes, lines, groups)
	s.launchThreads(k.scatter, p.Lines*bands, sorted, counters, starts, all, firsts, uint64(keys.Inverses), lines, entries, groups, uint64(bands))

	pad := func(number int) {
		s.launchThreads(k.pad, p.Lines*int(p.Levels[number].Pieces), lists, index, sorted, starts, sizes, levels, uint64(number), uint64(keys.One), lines, entries, groups)
	}
	pad(0)
	pieces = resident.Span{Block: &resident.Block{Address: index}, Len: p.Lines * int(p.Levels[0].Pieces), Width: 4 * int(p.Levels[0].Length) / wordBytes}

	for number, level := range p.Levels {
		folds = append(folds, func(z, x, one, m resident.Span) error {
			if number > 0 {
				pad(number)
			}
			return s.launch(s.multiply, z.Len, int(level.Length), operands(z, x, one, m, lists, index)...)
		})
	}
	folds = append(folds, func(z, x, one, m resident.Span) error {
		s.launchThreads(k.finish, z.Len, lists, starts, sizes, levels, uint64(len(p.Levels)), uint64(keys.Kept), lines, entries, groups)
		return s.launch(s.multiply, z.Len, 1, operands(z, x, one, m, lists, 0)...)
	})
	return folds, pieces, s.q.Err()
}
