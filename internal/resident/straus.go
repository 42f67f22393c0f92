package resident

import (
	"context"
	"math/big"
	"slices"
)

const maxStrausWindow = 6

// straus computes many short products of equal length side by side. Each base has a table
// of its powers, and the terms of a product share their squarings.
type straus struct{ bits, window int }

// newStraus also returns how many of the pieces fit the room at once, or 1 if none does.
func newStraus(size Size, pieces []*part) (s straus, together int) {
	for _, p := range pieces {
		s.bits = max(s.bits, p.bits)
	}
	terms := len(pieces[0].X)
	for widest := maxStrausWindow; widest > 0 && together == 0; widest-- {
		s.window, _ = strausWindow(s.bits, terms, widest)
		together = size.Room / ((terms<<s.window+terms*inverseScratch+5)*size.bytes() + terms*exponentWords(s.bits)*wordBytes)
	}
	if together > size.Tasks {
		together -= together % size.Tasks
	}
	return s, max(1, together)
}

// strausWindow returns the best digit size, and the multiplications that a product then takes.
func strausWindow(bits, terms, widest int) (best int, cost float64) {
	for window := 1; window <= widest; window++ {
		if c := float64(bits + terms*(1<<window+ceilDiv(bits, window))); window == 1 || c < cost {
			best, cost = window, c
		}
	}
	return best, cost
}

func (s straus) run(ctx context.Context, machine Machine, pieces []*part) error {
	n, terms, m := len(pieces), len(pieces[0].X), []*big.Int{pieces[0].M}
	if slices.ContainsFunc(pieces, func(p *part) bool { return p.M.Cmp(m[0]) != 0 }) {
		for _, p := range pieces[1:] {
			m = append(m, p.M)
		}
	}
	_, err := run(ctx, machine, false, func(w *work) Span {
		w.setModuli(m)
		p := Powers{Columns: terms * n, Terms: terms, Window: s.window, Digits: max(1, ceilDiv(s.bits, s.window))}
		p.Table, p.Y = w.alloc(p.Columns<<s.window), w.allocExponents(p.Columns, s.bits)
		w.write(p.Y, filling(func(i int) *big.Int { return pieces[i%n].Y[i/n] }))
		bad := w.enterBases(p.Table.slice(p.Columns, 2*p.Columns), pieces)
		w.fillTable(p.Table, p.Columns)
		z := w.alloc(n)
		w.powers(z, p)
		for i, result := range w.ints(z) {
			pieces[i].result = result
		}
		for _, i := range bad {
			pieces[i%n].result = nil
		}
		return Span{}
	})
	return err
}
