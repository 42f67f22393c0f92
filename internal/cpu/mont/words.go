package mont

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

const wordBits = bits.UintSize

// Words is the portable [Machine]: one lane of machine words, which R just exceeds.
type Words struct {
	memory     []big.Word
	n, product []big.Word
	registers  []big.Word
	negInverse big.Word
}

// NewWords returns a machine for moduli of up to modBits bits.
func NewWords(modBits, registers int) Machine {
	return newWords(nat.Padded(batch.Words(modBits)), registers)
}

func newWords(size, registers int) *Words {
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
	nat.Mul(m.product, m.at(x), m.at(y))
	nat.DivideByR(m.at(z), m.product, m.n, m.negInverse)
}

// Sqr implements [Machine].
func (m *Words) Sqr(z, x Reg) {
	nat.Sqr(m.product, m.at(x))
	nat.DivideByR(m.at(z), m.product, m.n, m.negInverse)
}

// Pick implements [Machine].
func (m *Words) Pick(z, table Reg, digits *Digits) { copy(m.at(z), m.at(table+Reg(digits[0]))) }

// Scan implements [Machine].
func (m *Words) Scan(z, table Reg, entries int, digits *Digits) {
	size := len(m.n)
	nat.Select(m.at(z), m.registers[int(table)*size:][:entries*size], big.Word(digits[0]))
}

// Wipe implements [Machine].
func (m *Words) Wipe() {
	clear(m.memory)
	m.negInverse = 0
}
