//go:build amd64 && !purego

package simd

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

// The whole products take any limbs at all, and ·y carries through every one.
func TestFineWholeProducts(t *testing.T) {
	IFMA.need(t)
	rng := rand.New(rand.NewPCG(2, 0))
	for _, bits := range sizes {
		f := NewFine(bits, 2).(*fine)
		m := subject{f, Fine(bits)}
		r := power2(m.RBits())
		for round := range 3 + 100_000/bits {
			x, y := m.radix.hard(rng, m.RBits()), m.radix.hard(rng, m.RBits())
			if round%3 == 0 {
				x.Sub(r, big.NewInt(1))
			}
			m.set(0, 0, x)
			m.set(1, 0, y)
			product := new(big.Int).Mul(x, y)
			fineMul(&f.product[0], f.at(0), f.at(1), f.vectors)
			requireSame(t, product, m.radix.number(f.product, 1), "product")
			fineSqr(&f.product[0], f.at(0), f.vectors)
			requireSame(t, new(big.Int).Mul(x, x), m.radix.number(f.product, 1), "square")
			low := new(big.Int).Mod(product, r)
			fineLow(f.at(multiple), f.at(0), f.at(1), f.vectors)
			requireSame(t, low, m.get(multiple, 0), "lower half")

			total := m.radix.hard(rng, m.RBits())
			rest := new(big.Int).Mul(total, r)
			m.radix.setNumber(f.product, 1, rest.Mod(rest.Sub(rest, product), power2(2*m.RBits())))
			fineHigh(f.at(multiple), &f.product[0], f.at(0), f.at(1), f.vectors)
			requireSame(t, total, m.get(multiple, 0), "upper half")
		}
	}
}
