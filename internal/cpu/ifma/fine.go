//go:build amd64 && !purego

package ifma

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/cpu/mont"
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
type fine struct {
	memory  []vector
	digits  *vector
	product []vector
	// rows holds numbers stride vectors apart, with zeros before and after each.
	rows            []vector
	vectors, stride int
}

// NewFine returns a machine of one lane, for moduli of up to modBits bits.
// IFMA must be [Available].
func NewFine(modBits, registers int) mont.Machine {
	vectors := FineLimbs(modBits) / lanes
	stride := (vectors+blockVectors-1)/blockVectors*blockVectors + 1
	memory := newVectors(2 + 2*vectors + (ownRows+registers)*stride)
	return &fine{memory, &memory[0], memory[1:][:2*vectors], memory[2+2*vectors:], vectors, stride}
}

func (m *fine) row(r mont.Reg) []vector { return m.rows[int(r+ownRows)*m.stride:][:m.vectors] }
func (m *fine) at(r mont.Reg) *vector   { return &m.rows[int(r+ownRows)*m.stride] }

func (m *fine) Lanes() int { return 1 }
func (m *fine) RBits() int { return m.vectors * lanes * limbBits }
func (m *fine) Wipe()      { clear(m.memory) }

func (m *fine) SetModulus(_ int, n []big.Word) { m.Load(modulus, 0, n) }

// Prepare finds y = -1/N by Newton's step y·(2 + N·y), which doubles the limbs that are right.
func (m *fine) Prepare() {
	y := m.row(negInverse)
	y[0][0] = mont.NegInverse(m.at(modulus)[0]) & limbMask
	for right := 1; right < m.vectors*lanes; right *= 2 {
		vectors := min((2*right+lanes-1)/lanes, m.vectors)
		fineLow(m.at(multiple), &y[0], m.at(modulus), vectors)
		factor, carry := flat(m.row(multiple)[:vectors]), uint64(2)
		for i, limb := range factor {
			factor[i], carry = (limb+carry)&limbMask, (limb+carry)>>limbBits
		}
		fineLow(&m.product[0], &y[0], m.at(multiple), vectors)
		copy(y, m.product[:vectors])
	}
}

func (m *fine) Load(z mont.Reg, _ int, x []big.Word)  { split(flat(m.row(z)), 1, x) }
func (m *fine) Store(z []big.Word, x mont.Reg, _ int) { join(z, flat(m.row(x)), 1) }

func (m *fine) Reduce(z mont.Reg) {
	x, less := flat(m.row(z)), flat(m.row(multiple))
	var borrow uint64
	for i, limb := range flat(m.row(modulus)) {
		difference := x[i] - limb - borrow
		less[i], borrow = difference&limbMask, difference>>63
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
	scan(m.at(z), m.at(table), m.digits, m.stride/blockVectors, m.stride, entries)
}
