package simd

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/cpu/mont"
)

// The vectors of a routine's constants. A block of scratch space follows them.
const (
	negInverseAt = iota // -1/N modulo 2^limbBits
	maskAt              // 2^limbBits - 1
	limbBitsAt
	constantVectors = iota + blockVectors
)

// coarse has an item in each lane.
type coarse struct {
	*routines
	lanes, limbs, blocks int
	limbBits             uint
	// shortAt is the offset in bytes of the top block if that is short, and otherwise -1.
	shortAt int

	memory                     []uint64
	constants, n, q, registers []uint64
}

// NewCoarse returns a machine with an item in each lane, for moduli of up to
// modBits bits. The set must be available.
func (s *InstructionSet) NewCoarse(modBits, registers int) mont.Machine {
	return s.newCoarse(s.Coarse(modBits), registers)
}

// NewPairs is NewCoarse for a machine that can multiply pairs too.
func (s *InstructionSet) NewPairs(modBits, registers int) mont.PairMachine {
	return s.newCoarse(s.Pairs(modBits), registers)
}

// NewRing is NewCoarse for a machine that can add and subtract too.
func (s *InstructionSet) NewRing(modBits, registers int) mont.RingMachine {
	return s.newCoarse(s.Coarse(modBits), registers)
}

func (s *InstructionSet) newCoarse(r Radix, registers int) *coarse {
	m := &coarse{
		routines: s.routines,
		lanes:    s.Lanes,
		limbs:    r.Limbs,
		blocks:   r.Limbs / blockVectors,
		limbBits: uint(r.LimbBits),
		shortAt:  -1,
	}
	if r.Short {
		m.shortAt = 8 * s.Lanes * (r.Limbs - blockVectors)
	}
	row := r.Limbs * s.Lanes
	m.memory = aligned(constantVectors*s.Lanes + (2+registers)*row)
	m.constants = m.memory[:constantVectors*s.Lanes]
	rows := m.memory[len(m.constants):]
	m.n = rows[:row]
	m.q = rows[row : 2*row]
	m.registers = rows[2*row:]
	return m
}

func (m *coarse) row(r mont.Reg) []uint64 { return m.registers[int(r)*len(m.n):][:len(m.n)] }
func (m *coarse) at(r mont.Reg) *uint64   { return &m.row(r)[0] }

func (m *coarse) Lanes() int { return m.lanes }
func (m *coarse) RBits() int { return m.limbs * int(m.limbBits) }
func (m *coarse) Wipe()      { clear(m.memory) }

func (m *coarse) SetModulus(lane int, n []big.Word) { split(m.n[lane:], m.lanes, m.limbBits, n) }

func (m *coarse) Prepare() {
	mask := uint64(1)<<m.limbBits - 1
	for lane, lowest := range m.n[:m.lanes] {
		m.constants[negInverseAt*m.lanes+lane] = mont.NegInverse(lowest) & mask
		m.constants[maskAt*m.lanes+lane] = mask
		m.constants[limbBitsAt*m.lanes+lane] = uint64(m.limbBits)
	}
}

func (m *coarse) Load(z mont.Reg, lane int, x []big.Word) {
	split(m.row(z)[lane:], m.lanes, m.limbBits, x)
}

func (m *coarse) Store(z []big.Word, x mont.Reg, lane int) {
	join(z, m.row(x)[lane:], m.lanes, m.limbBits)
}

func (m *coarse) Copy(z, x mont.Reg) { copy(m.row(z), m.row(x)) }

func (m *coarse) Reduce(z mont.Reg) {
	m.reduce(m.at(z), &m.n[0], &m.constants[maskAt*m.lanes], m.limbs)
}

func (m *coarse) Add(z, x, y mont.Reg) { m.add(m.at(z), m.at(x), m.at(y), &m.constants[0], m.limbs) }

func (m *coarse) Sub(z, x, y, offset mont.Reg) {
	m.sub(m.at(z), m.at(x), m.at(y), m.at(offset), &m.constants[0], m.limbs)
}

func (m *coarse) Mul(z, x, y mont.Reg) {
	m.mul(m.at(z), m.at(x), m.at(y), &m.n[0], &m.q[0], &m.constants[0], m.blocks, m.shortAt)
}

func (m *coarse) Sqr(z, x mont.Reg) {
	m.sqr(m.at(z), m.at(x), &m.n[0], &m.q[0], &m.constants[0], m.blocks, m.shortAt)
}

func (m *coarse) Cross(z, a, b, c, d mont.Reg) {
	m.cross(m.at(z), m.at(a), m.at(b), m.at(c), m.at(d), &m.n[0], &m.q[0], &m.constants[0], m.blocks, m.shortAt)
}

func (m *coarse) CrossSqr(z, x, y mont.Reg) {
	m.crossSqr(m.at(z), m.at(x), m.at(y), &m.n[0], &m.q[0], &m.constants[0], m.blocks, m.shortAt)
}

func (m *coarse) Pick(z, table mont.Reg, digits *mont.Digits) {
	m.pick(m.at(z), m.at(table), &digits[0], m.limbs)
}

func (m *coarse) Scan(z, table mont.Reg, entries int, digits *mont.Digits) {
	m.scan(m.at(z), m.at(table), &digits[0], m.blocks, m.limbs, entries)
}
