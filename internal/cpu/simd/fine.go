//go:build amd64 && !purego

package simd

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/cpu/mont"
)

const ifmaLimbMask = 1<<ifmaLimbBits - 1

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
type fine struct {
	memory, digits, product []uint64
	// rows holds numbers stride vectors apart, with zeros before and after each.
	rows            []uint64
	vectors, stride int
}

// NewFine returns a machine of one lane, for moduli of up to modBits bits.
// [IFMA] must be available.
func NewFine(modBits, registers int) mont.Machine {
	limbs := Fine(modBits).Limbs
	m := &fine{vectors: limbs / ifmaLanes}
	m.stride = (m.vectors+blockVectors-1)/blockVectors*blockVectors + 1
	m.memory = aligned(2*limbs + (2+(ownRows+registers)*m.stride)*ifmaLanes)
	m.digits = m.memory[:ifmaLanes]
	m.product = m.memory[ifmaLanes:][:2*limbs]
	m.rows = m.memory[2*limbs+2*ifmaLanes:]
	return m
}

func (m *fine) row(r mont.Reg) []uint64 {
	return m.rows[int(r+ownRows)*m.stride*ifmaLanes:][:m.vectors*ifmaLanes]
}

func (m *fine) at(r mont.Reg) *uint64 { return &m.rows[int(r+ownRows)*m.stride*ifmaLanes] }

func (m *fine) Lanes() int { return 1 }
func (m *fine) RBits() int { return m.vectors * ifmaLanes * ifmaLimbBits }
func (m *fine) Wipe()      { clear(m.memory) }

func (m *fine) SetModulus(_ int, n []big.Word) { m.Load(modulus, 0, n) }

// Prepare finds y = -1/N by Newton's step y·(2 + N·y), which doubles the limbs that are right.
func (m *fine) Prepare() {
	y := m.row(negInverse)
	y[0] = mont.NegInverse(*m.at(modulus)) & ifmaLimbMask
	for right := 1; right < len(y); right *= 2 {
		vectors := min((2*right+ifmaLanes-1)/ifmaLanes, m.vectors)
		fineLow(m.at(multiple), &y[0], m.at(modulus), vectors)
		factor, carry := m.row(multiple)[:vectors*ifmaLanes], uint64(2)
		for i, limb := range factor {
			factor[i] = (limb + carry) & ifmaLimbMask
			carry = (limb + carry) >> ifmaLimbBits
		}
		fineLow(&m.product[0], &y[0], m.at(multiple), vectors)
		copy(y, m.product[:len(factor)])
	}
}

func (m *fine) Load(z mont.Reg, _ int, x []big.Word)  { split(m.row(z), 1, ifmaLimbBits, x) }
func (m *fine) Store(z []big.Word, x mont.Reg, _ int) { join(z, m.row(x), 1, ifmaLimbBits) }

func (m *fine) Reduce(z mont.Reg) {
	x, less := m.row(z), m.row(multiple)
	var borrow uint64
	for i, limb := range m.row(modulus) {
		difference := x[i] - limb - borrow
		less[i], borrow = difference&ifmaLimbMask, difference>>63
	}
	for i, limb := range less {
		x[i] ^= (x[i] ^ limb) & (borrow - 1)
	}
}

func (m *fine) Mul(z, x, y mont.Reg) {
	fineMul(&m.product[0], m.at(x), m.at(y), m.vectors)
	m.divideByR(z)
}

func (m *fine) Sqr(z, x mont.Reg) {
	fineSqr(&m.product[0], m.at(x), m.vectors)
	m.divideByR(z)
}

func (m *fine) divideByR(z mont.Reg) {
	t, q := &m.product[0], m.at(multiple)
	fineLow(q, t, m.at(negInverse), m.vectors)
	fineHigh(m.at(z), t, q, m.at(modulus), m.vectors)
}

func (m *fine) Pick(z, table mont.Reg, digits *mont.Digits) {
	copy(m.row(z), m.row(table+mont.Reg(digits[0])))
}

func (m *fine) Scan(z, table mont.Reg, entries int, digits *mont.Digits) {
	for lane := range m.digits {
		m.digits[lane] = digits[0]
	}
	scanIFMA(m.at(z), m.at(table), &m.digits[0], m.stride/blockVectors, m.stride, entries)
}
