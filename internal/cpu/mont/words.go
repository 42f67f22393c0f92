package mont

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

const wordBits = bits.UintSize

// Words is the portable [Machine]: one lane of machine words, with R = 2^W.
// Every register stays below R.
type Words struct {
	memory     []big.Word
	n, product []big.Word
	registers  []big.Word
	negInverse big.Word
}

// NewWords returns a machine for moduli of up to modBits bits.
func NewWords(modBits, registers int) Machine {
	size := batch.Words(modBits)
	memory := make([]big.Word, (3+registers)*size)
	return &Words{memory: memory, n: memory[:size], product: memory[size : 3*size], registers: memory[3*size:]}
}

func (m *Words) at(r Reg) []big.Word { return m.registers[int(r)*len(m.n):][:len(m.n)] }

// Lanes implements [Machine].
func (m *Words) Lanes() int { return 1 }

// RBits implements [Machine].
func (m *Words) RBits() int { return len(m.n) * wordBits }

// SetModulus implements [Machine].
func (m *Words) SetModulus(_ int, n []big.Word) { copy(m.n, n) }

// Prepare implements [Machine].
func (m *Words) Prepare() { m.negInverse = big.Word(NegInverse(uint64(m.n[0]))) }

// Load implements [Machine].
func (m *Words) Load(z Reg, _ int, x []big.Word) { clear(m.at(z)[copy(m.at(z), x):]) }

// Store implements [Machine].
func (m *Words) Store(z []big.Word, x Reg, _ int) { copy(z, m.at(x)) }

// Reduce implements [Machine].
func (m *Words) Reduce(z Reg) {
	less := m.product[:len(m.n)]
	borrow := nat.SubMasked(less, m.at(z), m.n, ^big.Word(0))
	nat.Assign(m.at(z), less, borrow-1)
}

// Mul implements [Machine].
func (m *Words) Mul(z, x, y Reg) {
	t, a := m.product, m.at(x)
	clear(t[:len(a)])
	for i, w := range m.at(y) {
		t[i+len(a)] = nat.AddMul(t[i:], a, w)
	}
	m.divideByR(m.at(z))
}

// Sqr implements [Machine].
func (m *Words) Sqr(z, x Reg) {
	t, a := m.product, m.at(x)
	clear(t[:len(a)])
	for i, w := range a {
		t[i+len(a)] = nat.AddMul(t[2*i+1:], a[i+1:], w)
	}
	// t holds each product of two different words once. Double it and add the squares.
	var shifted, carry uint
	for i, w := range a {
		hi, lo := bits.Mul(uint(w), uint(w))
		t0, t1 := uint(t[2*i]), uint(t[2*i+1])
		lo, carry = bits.Add(lo, t0<<1|shifted, carry)
		hi, carry = bits.Add(hi, t1<<1|t0>>(wordBits-1), carry)
		t[2*i], t[2*i+1], shifted = big.Word(lo), big.Word(hi), t1>>(wordBits-1)
	}
	m.divideByR(m.at(z))
}

// divideByR sets z to (product + qN)/R, for the q < R that makes it whole.
// That is below R + N, so one subtraction brings it below R.
func (m *Words) divideByR(z []big.Word) {
	t, size := m.product, len(m.n)
	var sum, carry uint
	for i := range size {
		top := nat.AddMul(t[i:], m.n, t[i]*m.negInverse)
		sum, carry = bits.Add(uint(t[i+size]), uint(top), carry)
		t[i+size] = big.Word(sum)
	}
	nat.SubMasked(z, t[size:], m.n, -big.Word(carry))
}

// Pick implements [Machine].
func (m *Words) Pick(z, table Reg, digits *Digits) { copy(m.at(z), m.at(table+Reg(digits[0]))) }

// Scan implements [Machine].
func (m *Words) Scan(z, table Reg, entries int, digits *Digits) {
	for i := range entries {
		nat.Assign(m.at(z), m.at(table+Reg(i)), nat.ZeroMask(big.Word(digits[0])^big.Word(i)))
	}
}

// Wipe implements [Machine].
func (m *Words) Wipe() {
	clear(m.memory)
	m.negInverse = 0
}
