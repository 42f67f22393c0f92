package nat_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/num/nat"
)

func wordsOf(x *big.Int, n int) []uint64 {
	words := make([]uint64, n)
	nat.LoadWords(words, x.Bytes())
	return words
}

func TestHasFactor(t *testing.T) {
	source := bigref.NewGenerator(1)
	for _, d := range []uint64{3, 5, 8191, 1<<64 - 1} {
		divisor := new(big.Int).SetUint64(d)
		for bits := range 130 {
			x := source.Hard(bits)
			require.Equal(t, new(big.Int).Mod(x, divisor).Sign() == 0, nat.HasFactor(wordsOf(x, 3), d), "%d and %d", x, d)
			require.True(t, nat.HasFactor(wordsOf(x.Mul(x, divisor), 4), d))
		}
	}
}

func TestQuotientIsExactOrSaysSo(t *testing.T) {
	const words = 3
	source, one := bigref.NewGenerator(1), big.NewInt(1)
	for bits := 3; bits <= 64*words; bits += 9 {
		p := source.Modulus(bits)
		q := nat.NewQuotient(p, words)
		for _, l := range []*big.Int{new(big.Int), one, source.Residue(p), new(big.Int).Sub(p, one)} {
			multiple := new(big.Int).Mul(l, p)
			u := wordsOf(new(big.Int).Add(multiple, one), 2*words)
			require.Zero(t, q.Apply(u))
			require.Equal(t, wordsOf(l, words), u[:words])
			require.EqualValues(t, 1, q.Apply(wordsOf(multiple, 2*words)))
			require.EqualValues(t, 1, q.Apply(wordsOf(multiple.Add(multiple, big.NewInt(2)), 2*words)))
		}
	}
}
