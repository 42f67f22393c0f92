package mont

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// The registers of a worker's machine.
const (
	one     Reg = iota // 1, not in Montgomery form
	rSquare            // R² mod N
	result
	operand
	table // x^0, x^1, ... in Montgomery form
)

const (
	maxWindow = 6
	// maxTableBits keeps a table near the size of a second-level cache.
	maxTableBits = 8 << 20
)

// Costs are the times of a machine's operations, in any one unit. Entry is the
// time that Scan takes for each entry of the table.
type Costs struct{ Mul, Sqr, Entry float64 }

// Schedule returns the width of the exponent's windows that is fastest for a
// machine, and the time that it then takes for one item in every lane.
func Schedule(s batch.Shape, lanes int, c Costs) (window int, time float64) {
	if s.Op == batch.ModMul {
		return 0, 2 * c.Mul
	}
	for w := 1; w <= maxWindow && s.ModBits*lanes<<w <= maxTableBits; w++ {
		entries, windows := float64(int(1)<<w), float64(max(s.ExpBits-1, 0)/w)
		t := 2*c.Mul + entries/2*(c.Mul+c.Sqr) - c.Sqr + windows*(float64(w)*c.Sqr+c.Mul)
		if s.Op == batch.ModExpSecret {
			t += (windows + 1) * entries * c.Entry
		}
		if w == 1 || t < time {
			window, time = w, t
		}
	}
	return window, time
}

// Registers returns how many registers a worker needs for a width of window.
func Registers(window int) int { return int(table) + 1<<window }

// power raises the operand to the lanes' exponents, from the left in fixed
// windows. It reports false if it was cancelled.
func (w *Worker) power() bool {
	m := w.machine
	m.Mul(table, rSquare, one)
	m.Mul(table+1, rSquare, operand)
	for i := Reg(2); i < 1<<w.window; i += 2 {
		m.Sqr(table+i, table+i/2)
		m.Mul(table+i+1, table+i, table+1)
	}

	at := max(w.expBits()-1, 0) / w.window * w.window
	w.readDigits(at)
	w.lookUp(result)
	for at > 0 {
		if w.stopped() {
			return false
		}
		for range w.window {
			m.Sqr(result, result)
		}
		at -= w.window
		if w.readDigits(at); w.secret || w.digits != (Digits{}) {
			w.lookUp(operand)
			m.Mul(result, result, operand)
		}
	}
	// This product is below 1 + N, whatever the length of N.
	m.Mul(result, result, one)
	return true
}

// expBits returns the length of the lanes' longest exponent, or of a secret one's width.
func (w *Worker) expBits() int {
	if w.secret {
		return w.group.ExpBits
	}
	longest := 0
	for _, y := range w.exponents[:w.used] {
		var view big.Int
		longest = max(longest, view.SetBits(y).BitLen())
	}
	return longest
}

func (w *Worker) readDigits(at int) {
	w.digits = Digits{}
	for lane, y := range w.exponents[:w.used] {
		w.digits[lane] = uint64(nat.BitsAt(y, at, w.window))
	}
}

func (w *Worker) lookUp(z Reg) {
	if w.secret {
		w.machine.Scan(z, table, 1<<w.window, &w.digits)
	} else {
		w.machine.Pick(z, table, &w.digits)
	}
}
