package rns

import (
	"bytes"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/num/nat/nattest"
)

func TestPrimeArithmeticAtTheEndsOfItsRange(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, p := range []prime{candidatesA()[0], candidatesB()[len(candidatesB())-1], narrowCandidatesA()[0]} {
		m := p.value
		for _, x := range []uint64{0, 1, m - 1, m, m + 1, 2*m - 1, 1 << 30, m * m, 1<<64 - 1, (1<<64 - 1) / m * m, rng.Uint64()} {
			require.Equal(t, x%m, p.reduce(x))
		}
		for range 200 {
			x, n := 1+rng.Uint64N(m-1), append(nattest.Hard(rng, 5), 0)
			require.EqualValues(t, 1, x*p.inverse(x)%m)
			require.Equal(t, x<<30/m, quotient(x, m, 30))
			require.Equal(t, new(big.Int).Mod(nattest.Int(n), big.NewInt(int64(p.value))).Uint64(), p.of(n))
			product, back := slices.Clone(n), make([]big.Word, len(n))
			p.multiply(product)
			p.divide(back, product)
			require.Zero(t, new(big.Int).Mul(nattest.Int(n), big.NewInt(int64(p.value))).Cmp(nattest.Int(product)))
			require.Equal(t, n, back)
		}
	}
}

func TestCoprimesOfTheWorstModulus(t *testing.T) {
	const k, length, most = 140, 4096, 136
	n := make([]big.Word, length/bits.UintSize)
	n[0] = 1
	var want []prime
	for i, p := range candidatesB()[:2*k+most] {
		if i%2 == 0 && i < 2*most {
			p.multiply(n)
		} else {
			want = append(want, p)
		}
	}
	chosen := make([]prime, 2*k)
	coprimes(chosen, candidatesB(), n)
	require.Equal(t, want, chosen)
}

func TestPreparedIsWiped(t *testing.T) {
	size := Size{K: 20, Bits: 512}
	n := nattest.HardModulus(rand.New(rand.NewPCG(2, 2)), size.Bits/bits.UintSize)
	var p Prepared
	tables := bytes.Repeat([]byte{0xa5}, size.Offsets().End)
	p.Fit(tables, size, true, n)
	powers := size.Offsets().Powers // which Folded reduces further
	require.Equal(t, Folded(size, nattest.Int(n)).Tables[:powers], tables[:powers])
	kept := p.tables[fitting{size, true}]
	require.Equal(t, tables, kept)
	p.Wipe()
	require.Zero(t, slices.Max(kept))
}
