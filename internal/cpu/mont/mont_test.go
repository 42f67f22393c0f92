package mont

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/num/nat/nattest"
)

func power2(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func TestWordsProducts(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for i := range 20_000 {
		size := 1 + rng.IntN(13)
		m, n, z := NewWords(size*wordBits, 2), nattest.HardModulus(rng, size), make([]big.Word, nat.Padded(size))
		if i%2 == 1 {
			rBits := size*wordBits + rng.IntN(300)
			m = NewWordsWithRadix(size*wordBits, rBits, 2)
			require.Equal(t, rBits, m.RBits())
		}
		x, y := nattest.Hard(rng, size), nattest.Hard(rng, size)
		m.SetModulus(0, n)
		m.Prepare()
		m.Load(0, 0, x)
		m.Load(1, 0, y)
		m.Mul(1, 0, 1)
		m.Sqr(0, 0)
		for r, other := range [][]big.Word{x, y} {
			m.Store(z, Reg(r), 0)
			excess := new(big.Int).Lsh(nattest.Int(z), uint(m.RBits()))
			excess.Sub(excess, new(big.Int).Mul(nattest.Int(x), nattest.Int(other)))
			q, rest := excess.QuoRem(excess, nattest.Int(n), new(big.Int))
			require.True(t, rest.Sign() == 0 && q.Cmp(power2(m.RBits())) < 0, "%x times %x mod %x", x, other, n)
		}
	}
}
