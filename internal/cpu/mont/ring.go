package mont

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// A RingMachine can add and subtract too. It reduces neither result, which must be from 0 up to 2^W.
type RingMachine interface {
	Machine
	Add(z, x, y Reg)
	// Sub sets z to x - y + offset. z must not be the offset.
	Sub(z, x, y, offset Reg)
}

// NewRingWords is [NewWords] for a [RingMachine].
func NewRingWords(modBits, registers int) RingMachine { return NewWords(modBits, registers).(*Words) }

// Add implements [RingMachine].
func (m *Words) Add(z, x, y Reg) {
	sum, a, b := m.at(z), m.at(x), m.at(y)
	var word, carry uint
	for i := range sum {
		word, carry = bits.Add(uint(a[i]), uint(b[i]), carry)
		sum[i] = big.Word(word)
	}
}

// Sub implements [RingMachine].
func (m *Words) Sub(z, x, y, offset Reg) {
	nat.SubMasked(m.at(z), m.at(x), m.at(y), ^big.Word(0))
	m.Add(z, z, offset)
}
