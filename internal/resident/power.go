package resident

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
)

// Exp returns x^y.
func (r *Ring) Exp(ctx context.Context, n int, x *Value, y Numbers) (*Value, error) {
	return r.raise(ctx, n, x.Secret, x.failuresOf(n), y, r.limits.Exponent, func(w *work, z Span, g *batch.Group) {
		bases := x.span
		if g.Count < bases.Len {
			bases = w.gather(bases, g.Items)
		}
		if w.secret {
			g.Op, g.Public = batch.ModExpSecret, batch.Public{Exponent: !y.Secret, Modulus: true}
			g.Job.Op, g.Job.Public = g.Op, g.Public
		}
		w.multiply(z, bases, w.unit)
		w.do(z.Len, func() error { return w.stream.Exp(z, g) })
		w.multiply(z, w.rSquare, z)
	})
}

// raise has f raise each group's bases to the absolute values of y, of up to maxBits
// bits unless they are secret. It then inverts the results whose exponents are negative.
func (r *Ring) raise(ctx context.Context, n int, secretBase bool, inherited []batch.Failure, y Numbers, maxBits int,
	f func(w *work, z Span, g *batch.Group),
) (*Value, error) {
	negative := y.makeAbsolute(n)
	if secretBase && len(negative) > 0 {
		return nil, errSecretInverse
	}
	split, err := r.split(ctx, batch.ModExp, n, Numbers{Column: placeholder}, y, batch.Limits{Modulus: r.limits.Modulus, Exponent: maxBits})
	if err != nil {
		return nil, err
	}
	return r.compute(ctx, secretBase || y.Secret, func(w *work) (Span, []batch.Failure) {
		z := w.byGroup(n, split.Groups, func(z Span, g *batch.Group) { f(w, z, g) })
		return z, union(inherited, split.Failures, failing(w.invertItems(z, negative, r.m), batch.ErrNoInverse))
	})
}

// powers sets z to some products. Without a FixedWindow, the table has only its row 1, and the exponents are public.
func (w *work) powers(z Span, p Powers) {
	done := false
	if shortcut, ok := w.stream.(Shortcut); ok && w.modulus != nil {
		w.do(z.Len, func() (err error) {
			done, err = shortcut.TryPowers(z, w.m, w.modulus, p)
			return err
		})
	}
	if done {
		return
	}
	if p.FixedWindow == 0 {
		bases := p.Table
		p.Table = w.alloc(p.Columns << p.Window)
		w.copy(p.Table.slice(p.Columns, 2*p.Columns), bases)
		w.fillTable(p.Table, p.Columns)
	}
	w.do(z.Len, func() error { return w.stream.Powers(z, w.m, p) })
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
