package resident

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/round"
)

const (
	defaultTableBytes = 64 << 20
	// maxScanWindow bounds the digits of a secret exponent, each of which costs a scan.
	maxScanWindow = 4
)

// tableWindows are the sizes that a table's digits may have. Each has a divisor that suits secrets.
var tableWindows = []int{2, 3, 4, 6, 8, 12}

// NewTable returns the powers of a base of one item that exponents of so many bits need. It takes
// the table that saves the most multiplications within maxBytes, or within a default for 0.
func (r *Ring) NewTable(ctx context.Context, base Numbers, exponentBits int, maxBytes int64) (*Value, error) {
	if exponentBits > r.limits.Exponent {
		return nil, fmt.Errorf("exponentBits is %d, %w of %d", exponentBits, batch.ErrTooLarge, r.limits.Exponent)
	}
	failures, err := base.CheckOperands(base.Secret)
	if err != nil {
		return nil, err
	}
	if len(failures) > 0 {
		return nil, failures[0].Err
	}
	size := r.machine.Size()
	if maxBytes == 0 {
		maxBytes = int64(min(defaultTableBytes, 4*size.Room))
	}
	window, columns := 0, exponentBits+1
	entries := func(window int) int64 { return int64(round.DivUp(exponentBits, window)) << window }
	for _, wider := range tableWindows {
		if entries(wider) <= min(maxBytes/int64(size.bytes()), MaxLen) && round.DivUp(exponentBits, wider) < columns {
			window, columns = wider, round.DivUp(exponentBits, wider)
		}
	}
	if window == 0 {
		return nil, fmt.Errorf("the smallest table has %d bytes, %w of %d", entries(tableWindows[0])*int64(size.bytes()), batch.ErrTooLarge, maxBytes)
	}
	table, err := r.compute(ctx, base.Secret, func(w *work) (Span, []batch.Failure) {
		load := func(x []big.Word) { new(batch.Reducer).Reduce(x, &base.Column, &r.packed, 0, base.Secret) }
		negative := base.Negative != nil && base.Negative[0]
		return w.fixedTable(columns, window, negative, load), nil
	})
	if err == nil {
		table.window, table.exponentBits = window, exponentBits
	}
	return table, err
}

// fixedTable returns the table of the number that `load` writes, or of its negative. The host does the squarings.
func (w *work) fixedTable(columns, window int, negative bool, load func(base []big.Word)) Span {
	powers := Span{Block: &Block{Words: make([]big.Word, columns*w.Words)}, Len: columns, Width: w.Words}
	defer clear(powers.Block.Words)
	load(powers.At(0))
	host := newSerial(w.modulus, 8*w.bytes(), w.secret)
	defer host.Wipe()
	w.do(columns, func() error { return host.squarings(w.ctx, powers, window) })

	table := w.alloc(columns << window)
	row := table.slice(columns, 2*columns)
	w.enter(row, func() func(int, []big.Word) {
		return func(i int, number []big.Word) { copy(number, powers.At(i)) }
	})
	if negative { // the other columns are even powers
		w.negate(row, []int{0})
	}
	w.fillTable(table, columns)
	return table
}

// ExpFixed returns the table's base to the power of each y.
func (r *Ring) ExpFixed(ctx context.Context, table *Value, y Numbers) (*Value, error) {
	e, err := r.splitExponents(ctx, &batch.Resident{Len: y.Len()}, new(table.resident()), table.Secret, y, table.exponentBits)
	if err != nil {
		return nil, err
	}
	if y.Secret {
		tooLong := fmt.Errorf("the exponent is %w of %d bits", batch.ErrTooLarge, table.exponentBits)
		e.Failures = failing(longerThan(table.exponentBits, y.Column), tooLong)
	}
	return r.compute(ctx, e.secret, func(w *work) (z Span, _ []batch.Failure) {
		if e.whole() {
			z = w.fixedPowers(table, e.Groups[0])
		} else {
			z = w.ones(e.n)
			for _, g := range e.Groups {
				w.scatter(z, w.fixedPowers(table, g), g.Items)
			}
		}
		return z, w.applySigns(z, &e)
	})
}

// fixedPowers returns the table's base to the power of each of a group's exponents.
func (w *work) fixedPowers(table *Value, g *batch.Group) Span {
	p := Powers{Table: table.span, Columns: table.Len() >> table.window, Window: table.window, Terms: 1, FixedWindow: table.window}
	if g.SecretExponent() {
		p.Secret = true
		p.Window = maxScanWindow
		for table.window%p.Window != 0 {
			p.Window--
		}
	}
	bits := min(g.ExpBits, table.exponentBits)
	p.Digits = max(1, round.DivUp(bits, p.Window))
	p.Y = w.allocExponents(g.Count, bits)
	w.write(p.Y, func() func(int, []big.Word) {
		access := g.Access()
		return func(k int, exponent []big.Word) { access.Y(exponent, k) }
	})
	z := w.alloc(g.Count)
	w.powers(z, p)
	return z
}

// longerThan returns the packed numbers that have more than so many bits. Its time shows nothing else.
func longerThan(bits int, y batch.Column) (items []int) {
	above := y.Width - bits/8
	if above <= 0 {
		return nil
	}
	i := 0
	for number := range slices.Chunk(y.Data, y.Width) {
		excess := number[above-1] >> (bits % 8)
		for _, b := range number[:above-1] {
			excess |= b
		}
		if excess != 0 {
			items = append(items, i)
		}
		i++
	}
	return items
}
