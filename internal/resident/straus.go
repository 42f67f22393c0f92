package resident

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

const (
	maxStrausWindow = 6
	// entryCost is about how many of an item's multiplications take as long as an entry of a fixed base's table.
	entryCost = 4
)

// straus computes many short products of equal length side by side. Each base has a table of its powers, and
// the terms of a product share their squarings. A base that all the products share has one table, and needs no squaring.
type straus struct {
	// window is the widest that there is room for.
	window int
}

// newStraus also returns how many of the pieces fit the room at once, or 1 if none does.
func newStraus(size Size, pieces []*part) (s straus, together int) {
	bits := 0
	for _, p := range pieces {
		bits = max(bits, p.bits)
	}
	terms := len(pieces[0].X)
	for widest := maxStrausWindow; widest > 0 && together == 0; widest-- {
		s.window, _ = strausWindow(bits, terms, widest)
		together = size.Room / ((terms<<s.window+terms*(1+inverseScratch)+5)*size.bytes() + terms*exponentWords(bits)*wordBytes)
	}
	// The quicker multiplier would wait for the host, unless there are batches enough to overlap the two.
	if size.Wave > 0 {
		together = min(together, size.Wave*round.DivUp(len(pieces), ConcurrentBatches*size.Wave))
	}
	if wave := cmp.Or(size.Wave, size.Workers); together > wave {
		together -= together % wave
	}
	return s, max(1, together)
}

// strausWindow returns the best digit size, and the multiplications that a product then takes.
func strausWindow(bits, terms, widest int) (best int, cost float64) {
	for window := 1; window <= widest; window++ {
		if c := float64(bits + terms*(1<<window+round.DivUp(bits, window))); window == 1 || c < cost {
			best, cost = window, c
		}
	}
	return best, cost
}

func (s straus) run(ctx context.Context, machine Machine, pieces []*part) error {
	n, m := len(pieces), []*big.Int{pieces[0].M}
	if slices.ContainsFunc(pieces, func(p *part) bool { return p.M.Cmp(m[0]) != 0 }) {
		for _, p := range pieces[1:] {
			m = append(m, p.M)
		}
	}
	places, err := survey(ctx, pieces)
	if err != nil {
		return err
	}
	_, err = run(ctx, machine, false, func(w *work) Span {
		w.setModuli(m)
		var factors []Span
		var bad []int
		separate, longest := terms{pieces: pieces}, 0
		for at, place := range places {
			if window := s.sharedWindow(w, n, place); window > 0 {
				z, failed := w.sharedPowers(terms{pieces, []int{at}}, place.bits, window)
				factors, bad = append(factors, z), append(bad, failed...)
			} else {
				separate.places = append(separate.places, at)
				longest = max(longest, place.bits)
			}
		}
		if separate.len() > 0 {
			z, failed := s.separatePowers(w, separate, longest)
			factors, bad = append(factors, z), append(bad, failed...)
		}

		for _, factor := range factors[1:] {
			w.multiply(factors[0], factors[0], factor)
		}
		for i, result := range w.ints(factors[0]) {
			pieces[i].result = result
		}
		for _, i := range bad {
			pieces[i%n].result = nil
		}
		return Span{}
	})
	return err
}

// place describes the terms that some pieces have at one place.
type place struct {
	// bits is the length of the longest exponent, or 1 if all are zero.
	bits        int
	basesDiffer bool
}

func survey(ctx context.Context, pieces []*part) ([]place, error) {
	var mu sync.Mutex
	places := make([]place, len(pieces[0].X))
	return places, parallel.For(ctx, len(pieces), measureGrain/maxTerms, func(lo, hi int) {
		var found [maxTerms]place
		for _, p := range pieces[lo:hi] {
			for at, x := range p.X {
				found[at].bits = max(found[at].bits, p.Y[at].BitLen())
				found[at].basesDiffer = found[at].basesDiffer || x.Cmp(pieces[0].X[at]) != 0
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for at, known := range places {
			places[at] = place{max(1, known.bits, found[at].bits), known.basesDiffer || found[at].basesDiffer}
		}
	})
}

// separatePowers returns each piece's product of some terms, and the terms that lack an inverse.
func (s straus) separatePowers(w *work, t terms, bits int) (z Span, bad []int) {
	p := Powers{Columns: t.len(), Terms: len(t.places), Table: w.alloc(t.len())}
	p.Window, _ = strausWindow(bits, p.Terms, s.window)
	p.Digits = round.DivUp(bits, p.Window)
	bad = w.enterBases(p.Table, t)
	p.Y = w.exponents(t, bits)
	z = w.alloc(len(t.pieces))
	w.powers(z, p)
	return z, bad
}

// sharedWindow returns the best window for a table of the base at one place. It returns 0 unless n pieces share
// that base and their modulus, are enough to be worth the host's squarings, and save time and room by it.
func (s straus) sharedWindow(w *work, n int, p place) (best int) {
	if p.basesDiffer || w.modulus == nil || n < w.Workers {
		return 0
	}
	least := n * (1<<s.window + round.DivUp(p.bits, s.window))
	for _, window := range tableWindows {
		columns := round.DivUp(p.bits, window)
		if cost := columns * (entryCost<<window + n); cost < least && columns<<window <= n<<s.window {
			best, least = window, cost
		}
	}
	return best
}

// sharedPowers returns the powers of one term whose base the pieces share, and those that lack an inverse.
func (w *work) sharedPowers(term terms, bits, window int) (z Span, bad []int) {
	columns := round.DivUp(bits, window)
	table := w.fixedTable(columns, window, false, func(base []big.Word) { fill(base, new(big.Int).Mod(term.base(0), w.modulus)) })
	z = w.alloc(term.len())
	w.powers(z, Powers{Table: table, Columns: columns, Y: w.exponents(term, bits), Window: window, Digits: columns, Terms: 1, FixedWindow: window})
	return z, w.invertItems(z, term.negatives(), w.modulus)
}
