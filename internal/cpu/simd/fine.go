package simd

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/round"
)

// The fine machine's own rows, which lie below the caller's registers.
const (
	modulus    mont.Reg = -1 - iota
	negInverse          // -1/N mod R
	multiple            // q, and scratch space
	ownRows    = iota
)

// fine spreads one item across the lanes. A Montgomery product is three whole
// products, none of which has a chain through every limb:
//
//	t = x·y,  q = t·(-1/N) mod R,  z = (t + q·N)/R
//
// AVX2 leaves limbs a little too large, by less than 2^-12 of their range. So q may exceed R by that part.
type fine struct {
	set                     *InstructionSet
	memory, digits, product []uint64
	// rows holds numbers stride vectors apart, with zeros before and after each.
	rows                      []uint64
	vectors, stride, limbBits int
}

// NewFine returns a machine of one lane, for moduli of up to modBits bits. The set must be available.
func (s *InstructionSet) NewFine(modBits, registers int) mont.Machine {
	r := s.Fine(modBits)
	m := &fine{set: s, vectors: r.Limbs / s.Lanes, limbBits: r.LimbBits}
	m.stride = round.Up(m.vectors, blockVectors) + 1
	m.memory = aligned(2*r.Limbs + (2+(ownRows+registers)*m.stride)*s.Lanes)
	m.digits = m.memory[:s.Lanes]
	m.product = m.memory[s.Lanes:][:2*r.Limbs]
	m.rows = m.memory[2*r.Limbs+2*s.Lanes:]
	return m
}

func (m *fine) row(r mont.Reg) []uint64 {
	return m.rows[int(r+ownRows)*m.stride*m.set.Lanes:][:m.vectors*m.set.Lanes]
}

func (m *fine) at(r mont.Reg) *uint64 { return &m.rows[int(r+ownRows)*m.stride*m.set.Lanes] }
func (m *fine) mask() uint64          { return 1<<m.limbBits - 1 }

func (m *fine) Lanes() int { return 1 }
func (m *fine) RBits() int { return m.vectors * m.set.Lanes * m.limbBits }
func (m *fine) Wipe()      { clear(m.memory) }

func (m *fine) SetModulus(_ int, n []big.Word) { m.Load(modulus, 0, n) }

// Prepare finds y = -1/N by Newton's step y·(2 + N·y), which doubles the limbs that are right.
func (m *fine) Prepare() {
	y, step := m.row(negInverse), m.set.fineVectors*m.set.Lanes
	y[0] = mont.NegInverse(*m.at(modulus)) & m.mask()
	for right := 1; right < len(y); right *= 2 {
		limbs := min(round.Up(2*right, step), len(y))
		m.set.fineLow(m.at(multiple), &y[0], m.at(modulus), limbs/m.set.Lanes, m.limbBits)
		m.carry(m.row(multiple)[:limbs], 2)
		m.set.fineLow(&m.product[0], &y[0], m.at(multiple), limbs/m.set.Lanes, m.limbBits)
		copy(y, m.product[:limbs])
	}
}

// carry adds a small number to x, and makes its limbs exact.
func (m *fine) carry(x []uint64, carry uint64) {
	mask := m.mask()
	for i, limb := range x {
		x[i] = (limb + carry) & mask
		carry = (limb + carry) >> (m.limbBits & 63)
	}
}

func (m *fine) Load(z mont.Reg, _ int, x []big.Word) { split(m.row(z), 1, uint(m.limbBits), x) }

func (m *fine) Store(z []big.Word, x mont.Reg, _ int) {
	m.carry(m.row(x), 0)
	join(z, m.row(x), 1, uint(m.limbBits))
}

func (m *fine) Reduce(z mont.Reg) {
	x, less, mask := m.row(z), m.row(multiple), m.mask()
	m.carry(x, 0)
	var borrow uint64
	for i, limb := range m.row(modulus) {
		difference := x[i] - limb - borrow
		less[i], borrow = difference&mask, difference>>63
	}
	for i, limb := range less {
		x[i] ^= (x[i] ^ limb) & (borrow - 1)
	}
}

func (m *fine) Mul(z, x, y mont.Reg) {
	m.set.fineMul(&m.product[0], m.at(x), m.at(y), m.vectors, m.limbBits)
	m.divideByR(z)
}

func (m *fine) Sqr(z, x mont.Reg) {
	m.set.fineSqr(&m.product[0], m.at(x), m.vectors, m.limbBits)
	m.divideByR(z)
}

func (m *fine) divideByR(z mont.Reg) {
	t, q := &m.product[0], m.at(multiple)
	m.set.fineLow(q, t, m.at(negInverse), m.vectors, m.limbBits)
	m.set.fineHigh(m.at(z), t, q, m.at(modulus), m.vectors, m.limbBits)
}

func (m *fine) Pick(z, table mont.Reg, digits *mont.Digits) {
	copy(m.row(z), m.row(table+mont.Reg(digits[0])))
}

func (m *fine) Scan(z, table mont.Reg, entries int, digits *mont.Digits) {
	for lane := range m.digits {
		m.digits[lane] = digits[0]
	}
	m.set.scan(m.at(z), m.at(table), &m.digits[0], m.stride/blockVectors, m.stride, entries)
}
