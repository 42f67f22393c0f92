package mont

import "github.com/montgpu/montgpu/internal/batch"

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
		if s.SecretExponent() {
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
