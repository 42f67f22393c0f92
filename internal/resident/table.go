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
	split, err := r.split(ctx, batch.ModMul, 1, base, Numbers{Column: placeholder}, r.limits)
	if err != nil {
		return nil, err
	}
	if len(split.Failures) > 0 {
		return nil, split.Failures[0].Err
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
		negative := base.Negative != nil && base.Negative[0]
		return w.fixedTable(columns, window, negative, func(x []big.Word) { split.Groups[0].Access().X(x, 0) }), nil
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
	p := Powers{Table: table.span, Columns: table.Len() >> table.window, Window: table.window, Terms: 1, FixedWindow: table.window, Secret: y.Secret}
	var tooLong []batch.Failure
	if y.Secret {
		for p.Window = maxScanWindow; table.window%p.Window != 0; {
			p.Window--
		}
		tooLong = failing(longerThan(table.exponentBits, y.Column), fmt.Errorf("the exponent is %w of %d bits", batch.ErrTooLarge, table.exponentBits))
	}
	return r.raise(ctx, y.Len(), table.Secret, tooLong, y, table.exponentBits, func(w *work, z Span, g *batch.Group) {
		bits := min(g.ExpBits, table.exponentBits)
		p.Y, p.Digits = w.allocExponents(z.Len, bits), max(1, round.DivUp(bits, p.Window))
		w.write(p.Y, func() func(int, []big.Word) {
			access := g.Access()
			return func(k int, exponent []big.Word) { access.Y(exponent, k) }
		})
		w.powers(z, p)
	})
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
