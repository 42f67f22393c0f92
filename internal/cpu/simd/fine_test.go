//go:build amd64 && !purego

package simd

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/montgpu/montgpu/internal/cpu/mont"
)

// The whole products take any limbs that they may leave, and the first rounds have the largest.
func TestFineWholeProducts(t *testing.T) {
	eachMachine(t, fineKinds, 2, func(t *testing.T, rng *rand.Rand, m subject, bits int) {
		f, r := m.rowMachine.(*fine), power2(m.RBits())
		factor := func(z mont.Reg, largest bool) *big.Int {
			limbs := f.row(z)[:m.radix.Limbs-f.set.fineZeros]
			m.radix.setNumber(limbs, 1, m.radix.hard(rng, len(limbs)*f.limbBits))
			for i := range limbs {
				if largest {
					limbs[i] = m.radix.mask() + m.excess
				}
			}
			return m.get(z, 0)
		}
		// The upper half of a product is not carried.
		product := func() *big.Int { return m.radix.number(f.product, 1, ^m.radix.mask()) }
		lowerHalf := func(limbs []uint64) *big.Int {
			x := m.radix.number(limbs[:m.radix.Limbs], 1, m.excess)
			if x.Sign() < 0 {
				t.Fatal("a limb is too large")
			}
			return x.Mod(x, r)
		}
		for round := range 3 + 50_000/bits {
			x, y := factor(0, round%3 == 0), factor(1, round == 0)
			xy := times(x, y)
			low := new(big.Int).Mod(xy, r)

			f.set.fineSqr(&f.product[0], f.at(0), f.vectors, f.limbBits)
			requireSame(t, times(x, x), product(), "square")
			f.set.fineMul(&f.product[0], f.at(0), f.at(1), f.vectors, f.limbBits)
			requireSame(t, xy, product(), "product")
			requireSame(t, low, lowerHalf(f.product), "product's lower half")
			f.set.fineLow(f.at(multiple), f.at(0), f.at(1), f.vectors, f.limbBits)
			requireSame(t, low, lowerHalf(f.row(multiple)), "lower half")

			total := m.radix.hard(rng, m.RBits())
			rest := times(total, r)
			m.radix.setNumber(f.product, 1, rest.Mod(rest.Sub(rest, xy), times(r, r)))
			f.set.fineHigh(f.at(multiple), &f.product[0], f.at(0), f.at(1), f.vectors, f.limbBits)
			requireSame(t, total, lowerHalf(f.row(multiple)), "upper half")
		}
	})
}

// Store and Reduce take the limbs that a product leaves.
func TestFineCarriesOnTheWayOut(t *testing.T) {
	eachMachine(t, fineKinds, 2, func(t *testing.T, _ *rand.Rand, m subject, bits int) {
		for i := range bits/m.radix.LimbBits - 1 {
			m.row(0)[i] = m.radix.mask() + m.excess
			m.row(1)[i] = m.radix.mask() + m.excess
		}
		x, words := m.get(0, 0), make([]big.Word, bits/64)
		m.Store(words, 0, 0)
		requireSame(t, x, new(big.Int).SetBits(words), "stored")

		n := new(big.Int).Rsh(x, 1)
		n.Add(n, big.NewInt(1))
		m.SetModulus(0, n.Bits())
		m.Reduce(1)
		requireSame(t, x.Mod(x, n), m.radix.number(m.row(1), 1, 0), "reduced")
	})
}
