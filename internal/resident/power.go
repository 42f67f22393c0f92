package resident

import (
	"github.com/montgpu/montgpu/internal/batch"
)

// powers sets z to some products. Without a FixedWindow, the table has only its row 1, and the exponents are public.
func (w *work) powers(z Span, p Powers) {
	ordinary := func() error {
		if p.FixedWindow == 0 {
			bases := p.Table
			p.Table = w.alloc(p.Columns << p.Window)
			w.copy(p.Table.slice(p.Columns, 2*p.Columns), bases)
			w.fillTable(p.Table, p.Columns)
		}
		w.do(z.Len, func() error { return w.stream.Powers(z, w.m, p) })
		return w.err
	}
	shortcut, ok := w.stream.(Shortcut)
	if ok && w.modulus != nil {
		w.do(z.Len, func() error { return shortcut.QuickestPowers(z, w.m, w.modulus, p, ordinary) })
	} else {
		w.do(z.Len, ordinary)
	}
}

// fillTable completes a table of which row 1 is there. Each step doubles the rows that are.
func (w *work) fillTable(table Span, columns int) {
	rows := func(lo, hi int) Span { return table.slice(lo*columns, min(hi*columns, table.Len)) }
	w.copy(rows(0, 1), w.one)
	for last := 1; (last+1)*columns < table.Len; last *= 2 {
		w.multiply(rows(last+1, 2*last+1), rows(1, last+1), rows(last, last+1))
	}
}

// allocExponents returns room for n exponents, as [Powers] needs them.
func (w *work) allocExponents(n, bits int) Span { return w.allocWide(n, exponentWords(bits)) }

func exponentWords(bits int) int { return batch.Words(max(bits, 1)) + 1 }
