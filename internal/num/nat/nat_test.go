package nat

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/num/nat/nattest"
)

func TestDivisor(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		size := 1 + rng.IntN(9)
		v, r := NewDivisor(size), make([]big.Word, size)
		n := nattest.HardModulus(rng, size)
		v.Set(n)
		d := new(big.Int).Lsh(nattest.Int(n), uint(size*wordBits-nattest.Int(n).BitLen()))
		require.Zero(t, d.Cmp(nattest.Int(v.d)), "%x shifted", n)

		x, e := nattest.Hard(rng, size+rng.IntN(8)), size*wordBits+rng.IntN(300)
		v.Reduce(r, x)
		require.Zero(t, new(big.Int).Mod(nattest.Int(x), d).Cmp(nattest.Int(r)), "%x mod %x", x, d)
		v.PowerOfTwo(r, e)
		require.Zero(t, new(big.Int).Mod(new(big.Int).Lsh(big.NewInt(1), uint(e)), d).Cmp(nattest.Int(r)), "2^%d mod %x", e, d)
	}
}

func TestAddMul(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 5000 {
		size := rng.IntN(30)
		z, x, y := nattest.Hard(rng, size), nattest.Hard(rng, size), nattest.Hard(rng, 1)
		want := new(big.Int).Mul(nattest.Int(x), nattest.Int(y))
		want.Add(want, nattest.Int(z))
		for _, f := range []func(z, x []big.Word, y big.Word) big.Word{AddMul, addMulGo} {
			got := append(slices.Clone(z), 0)
			got[size] += f(got, x, y[0])
			require.Zero(t, want.Cmp(nattest.Int(got)), "%x + %x·%x", z, x, y)
		}
	}
}
