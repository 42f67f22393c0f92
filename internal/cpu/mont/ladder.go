package mont

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// arithmetic is the part of a [Machine] that an exponentiation needs.
type arithmetic interface {
	Lanes() int
	Mul(z, x, y Reg)
	Sqr(z, x Reg)
	Pick(z, table Reg, digits *Digits)
	Scan(z, table Reg, entries int, digits *Digits)
}

// ladder raises the number in each lane to an item's exponent, from the left in fixed windows.
type ladder struct {
	arithmetic arithmetic
	group      *batch.Group
	access     *batch.Access
	window     int
	ctx        context.Context

	// used counts the lanes that hold an item.
	used      int
	exponents []big.Word
	digits    Digits
}

func newLadder(ctx context.Context, g *batch.Group, m arithmetic, window int) ladder {
	exponents := make([]big.Word, m.Lanes()*batch.Words(g.ExpBits))
	return ladder{arithmetic: m, group: g, access: g.Access(), window: window, ctx: ctx, exponents: exponents}
}

func (l *ladder) exponent(lane int) []big.Word {
	size := batch.Words(l.group.ExpBits)
	return l.exponents[lane*size:][:size]
}

// power raises the bases in table+1 to the exponents of the items from first on. It leaves
// the powers in result, out of Montgomery form, and reports false if it was cancelled.
func (l *ladder) power(first int) bool {
	m := l.arithmetic
	for lane := range l.used {
		l.access.Y(l.exponent(lane), first+lane)
	}
	m.Mul(table, rSquare, one)
	for i := Reg(2); i < 1<<l.window; i += 2 {
		m.Sqr(table+i, table+i/2)
		m.Mul(table+i+1, table+i, table+1)
	}

	at := max(l.expBits()-1, 0) / l.window * l.window
	l.readDigits(at)
	l.lookUp(result)
	for at > 0 {
		if l.stopped() {
			return false
		}
		for range l.window {
			m.Sqr(result, result)
		}
		at -= l.window
		l.readDigits(at)
		if l.group.SecretExponent() || l.digits != (Digits{}) {
			l.lookUp(operand)
			m.Mul(result, result, operand)
		}
	}
	// This product is below 1 + N and the machine's excess, whatever the length of N.
	m.Mul(result, result, one)
	return true
}

// expBits returns the length of the lanes' longest exponent, or of a secret one's width.
func (l *ladder) expBits() int {
	if l.group.SecretExponent() {
		return l.group.ExpBits
	}
	longest := 0
	for lane := range l.used {
		var view big.Int
		longest = max(longest, view.SetBits(l.exponent(lane)).BitLen())
	}
	return longest
}

func (l *ladder) readDigits(at int) {
	l.digits = Digits{}
	for lane := range l.used {
		l.digits[lane] = uint64(nat.BitsAt(l.exponent(lane), at, l.window))
	}
}

func (l *ladder) lookUp(z Reg) {
	if l.group.SecretExponent() {
		l.arithmetic.Scan(z, table, 1<<l.window, &l.digits)
	} else {
		l.arithmetic.Pick(z, table, &l.digits)
	}
}

func (l *ladder) stopped() bool { return l.ctx.Err() != nil }

func (l *ladder) wipeExponents() {
	clear(l.exponents)
	l.digits = Digits{}
}
