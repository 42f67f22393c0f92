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

func TestProducts(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 5000 {
		size := 1 + rng.IntN(20)
		x, y, z := nattest.Hard(rng, size), nattest.Hard(rng, size), nattest.Hard(rng, 2*size)
		for _, mul := range []func(z, x, y []big.Word){Mul, mulByRows} {
			mul(z, x, y)
			require.Zero(t, new(big.Int).Mul(nattest.Int(x), nattest.Int(y)).Cmp(nattest.Int(z)), "%x·%x", x, y)
			copy(z, nattest.Hard(rng, len(z)))
		}
		for _, sqr := range []func(z, x []big.Word){Sqr, sqrByRows} {
			sqr(z, x)
			require.Zero(t, new(big.Int).Mul(nattest.Int(x), nattest.Int(x)).Cmp(nattest.Int(z)), "%x²", x)
			copy(z, nattest.Hard(rng, len(z)))
		}
	}
}

func TestDivideByR(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for range 5000 {
		size := 1 + rng.IntN(20)
		n, number := nattest.HardModulus(rng, size), nattest.Hard(rng, 2*size)
		r := new(big.Int).Lsh(big.NewInt(1), uint(size*wordBits))
		negInverse := new(big.Int).ModInverse(new(big.Int).Sub(r, nattest.Int(n)), r)
		want := new(big.Int).Mul(nattest.Int(number), negInverse)
		want.Mod(want, r).Mul(want, nattest.Int(n))
		want.Add(want, nattest.Int(number)).Div(want, r)
		if want.Cmp(r) >= 0 {
			want.Sub(want, nattest.Int(n))
		}
		for _, divide := range []func(z, t, n []big.Word, negInverse big.Word){DivideByR, divideByRows} {
			z := make([]big.Word, size)
			divide(z, slices.Clone(number), n, negInverse.Bits()[0])
			require.Zero(t, want.Cmp(nattest.Int(z)), "%x by %x", number, n)
		}
	}
}

func TestSelect(t *testing.T) {
	const entries = 5
	rng := rand.New(rand.NewPCG(6, 6))
	for size := 1; size <= 13; size++ {
		table := nattest.Hard(rng, entries*size)
		for i := range entries {
			z := nattest.Hard(rng, size)
			Select(z, table, big.Word(i))
			require.Equal(t, table[i*size:][:size], z)
		}
	}
}
