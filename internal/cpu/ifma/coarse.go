//go:build amd64 && !purego

package ifma

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/cpu/mont"
)

// coarse has an item in each of the eight lanes.
type coarse struct {
	memory          []vector
	negInverse      *vector
	n, q, registers []vector
	blocks          int
}

// NewCoarse returns a machine of eight lanes, for moduli of up to modBits bits.
// IFMA must be [Available].
func NewCoarse(modBits, registers int) mont.Machine {
	limbs := CoarseLimbs(modBits)
	memory := newVectors(1 + (2+registers)*limbs)
	rows := memory[1:]
	return &coarse{memory, &memory[0], rows[:limbs], rows[limbs : 2*limbs], rows[2*limbs:], limbs / blockVectors}
}

func (m *coarse) row(r mont.Reg) []vector { return m.registers[int(r)*len(m.n):][:len(m.n)] }
func (m *coarse) at(r mont.Reg) *vector   { return &m.row(r)[0] }

func (m *coarse) Lanes() int { return lanes }
func (m *coarse) RBits() int { return len(m.n) * limbBits }
func (m *coarse) Wipe()      { clear(m.memory) }

func (m *coarse) SetModulus(lane int, n []big.Word) { split(flat(m.n)[lane:], lanes, n) }

func (m *coarse) Prepare() {
	for lane, lowest := range &m.n[0] {
		m.negInverse[lane] = mont.NegInverse(lowest) & limbMask
	}
}

func (m *coarse) Load(z mont.Reg, lane int, x []big.Word)  { split(flat(m.row(z))[lane:], lanes, x) }
func (m *coarse) Store(z []big.Word, x mont.Reg, lane int) { join(z, flat(m.row(x))[lane:], lanes) }
func (m *coarse) Reduce(z mont.Reg)                        { coarseReduce(m.at(z), &m.n[0], len(m.n)) }

func (m *coarse) Mul(z, x, y mont.Reg) {
	coarseMul(m.at(z), m.at(x), m.at(y), &m.n[0], m.negInverse, &m.q[0], m.blocks)
}

func (m *coarse) Sqr(z, x mont.Reg) {
	coarseSqr(m.at(z), m.at(x), &m.n[0], m.negInverse, &m.q[0], m.blocks)
}

func (m *coarse) Pick(z, table mont.Reg, digits *mont.Digits) {
	pick(m.at(z), m.at(table), (*vector)(digits), len(m.n))
}

func (m *coarse) Scan(z, table mont.Reg, entries int, digits *mont.Digits) {
	scan(m.at(z), m.at(table), (*vector)(digits), m.blocks, len(m.n), entries)
}
