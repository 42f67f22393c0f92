package mont

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// radixWords is [Words] with a longer R. It halves each product so many more times, modulo N.
type radixWords struct {
	*Words
	halvings int
}

// NewWordsWithRadix is [NewWords] for R = 2^rBits, which lets it share numbers in
// Montgomery form with another machine. R must exceed the words of a modulus.
func NewWordsWithRadix(modBits, rBits, registers int) Machine {
	size := batch.Words(modBits)
	if nat.Padded(size)*wordBits <= rBits {
		size = nat.Padded(size)
	}
	return &radixWords{Words: newWords(size, registers), halvings: rBits - size*wordBits}
}

func (m *radixWords) RBits() int { return m.Words.RBits() + m.halvings }

func (m *radixWords) Mul(z, x, y Reg) {
	m.Words.Mul(z, x, y)
	m.halve(m.at(z))
}

func (m *radixWords) Sqr(z, x Reg) {
	m.Words.Sqr(z, x)
	m.halve(m.at(z))
}

// halve takes steps from z to (z + q·N)/2^k, for the q < 2^k that makes it whole.
// That is at most the larger of z and N, so it fits. No branch or address depends on z or N.
func (m *radixWords) halve(z []big.Word) {
	for left := m.halvings; left > 0; {
		k := min(left, wordBits-1)
		left -= k
		above := nat.AddMul(z, m.n, z[0]*m.negInverse&(1<<k-1))
		for i := len(z) - 1; i >= 0; i-- {
			z[i], above = z[i]>>(k&(wordBits-1))|above<<(-k&(wordBits-1)), z[i]
		}
	}
}
