package cpu

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat/nattest"
)

// Estimates of the quotient go wrong next to a multiple of the divisor.
func TestDivisorAgreesWithMod(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	var d divisor
	for range 100_000 {
		size := 1 + rng.IntN(6)
		n := nattest.Int(nattest.HardModulus(rng, size))
		n.Lsh(n, uint(rng.IntN(2)*rng.IntN(130)))
		x := nattest.Int(nattest.Hard(rng, rng.IntN(2*size)))
		if rng.IntN(2) == 0 {
			x.Mul(x, n).Add(x, big.NewInt(rng.Int64N(3)-1)).Abs(x)
		}
		words := append(nattest.Int(x.Bits()).Bits(), 0)
		d.set(n.Bits())
		d.divide(words)
		require.Zero(t, new(big.Int).Mod(x, n).Cmp(nattest.Int(words)), "%x mod %x", x, n)
	}
}

func TestLongDivisionServesEvenModuliAndTheShortestExponents(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for _, op := range []batch.Op{batch.ModMul, batch.ModExp} {
		for _, modBits := range []int{8, 64, 200, 1024, 2056} {
			const count = 100
			m := varied(rng, count, modBits)
			for _, m := range m {
				if m.SetBit(m, 0, 0).Sign() == 0 {
					m.SetInt64(1)
				}
			}
			g := groupOf(op, varied(rng, count, modBits+8), varied(rng, count, 3), m)
			require.NoError(t, longDivision.offer(g.Shape).run(t.Context(), g))
			requireResults(t, g)
		}
	}
}
