package small

import (
	"context"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
)

func TestArithmeticMatchesMathBig(t *testing.T) {
	g := bigref.NewGenerator(1)
	for i := range 5000 {
		n := g.Hard([]int{30, 63, 64, 65, 96, 127, 128}[i%7])
		n.SetBit(n, 0, 1)
		a, b := g.Residue(n), g.Residue(n)
		m := newModulus(FromBig(n))
		equal := func(what string, want *big.Int, got Uint) {
			require.Equal(t, want.String(), got.Big().String(), "%s of %v and %v mod %v", what, a, b, n)
		}
		reduced := func(z *big.Int) *big.Int { return z.Mod(z, n) }
		product := m.mulPair(FromBig(a), FromBig(b))
		if n.IsUint64() {
			product = Uint{0, mulWord(a.Uint64(), b.Uint64(), m.n.Lo, m.inverse)}
		}
		equal("product", reduced(new(big.Int).Mul(a, b)), m.scale(product, m.rBits()))
		equal("sum", reduced(new(big.Int).Add(a, b)), m.add(FromBig(a), FromBig(b)))
		equal("difference", reduced(new(big.Int).Sub(a, b)), m.sub(FromBig(a), FromBig(b)))
		equal("halves", a, m.scale(FromBig(reduced(new(big.Int).Lsh(a, 70))), -70))
		equal("gcd", new(big.Int).GCD(nil, nil, a, n), gcd(FromBig(a), m.n))
	}
}

// ProbablyPrime is exact below 2^64.
func TestIsPrime(t *testing.T) {
	for _, centre := range append(pseudoprimes[:], 3000, 1<<32, 1<<63) {
		for n := centre - 3000; n != centre+3000; n++ {
			require.Equal(t, new(big.Int).SetUint64(n).ProbablyPrime(0), IsPrime(n), n)
		}
	}
}

func TestWalkSplitsEverySmallProduct(t *testing.T) {
	var primes []uint64
	for p := uint64(1025); p < 1800; p += 2 {
		if IsPrime(p) {
			primes = append(primes, p)
		}
	}
	restarts := 0
	for i, p := range primes {
		for _, q := range primes[i:] {
			w := NewWalk(Uint{0, p * q}, 1<<20)
			w.Advance(t.Context(), math.MaxUint64)
			require.Contains(t, []Uint{{0, p}, {0, q}}, w.Factor, "%d·%d", p, q)
			if w.c.Lo != firstC {
				restarts++
			}
		}
	}
	assert.Positive(t, restarts, "no walk had to begin again")
}

func TestWalkSplitsFactorsOfPowersOfTwoPlusOne(t *testing.T) {
	const p, q = 1591582393, 2932031007403 // both divide 2^129 + 1
	w := NewWalk(FromBig(new(big.Int).Mul(big.NewInt(p), big.NewInt(q))), 1<<20)
	w.Advance(t.Context(), math.MaxUint64)
	assert.Equal(t, Uint{0, p}, w.Factor)
}

func TestWalkKeepsToItsBudgetAndContext(t *testing.T) {
	prime := Uint{1<<63 - 1, 1<<64 - 1}
	w := NewWalk(prime, 5000)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	w.Advance(cancelled, math.MaxUint64)
	assert.False(t, w.Done())
	w.Advance(t.Context(), math.MaxUint64)
	assert.True(t, w.Done())
	assert.Zero(t, w.Factor)
	assert.EqualValues(t, 5*Block, w.Position())
}
