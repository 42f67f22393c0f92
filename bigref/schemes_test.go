package bigref_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
)

func TestPaillierIsThePapersForEveryPlaintextOfASmallKey(t *testing.T) {
	for _, oracle := range []bigref.Oracle{bigref.Big(), bigref.Best()} {
		k := oracle.Paillier(big.NewInt(17), big.NewInt(29))
		g, r := big.NewInt(494), big.NewInt(100)
		for value := int64(-246); value <= 246; value++ {
			m := big.NewInt(value)
			bare := new(big.Int).Exp(g, m, k.Square)
			require.Equal(t, bare.String(), k.Encrypt(m, nil).String())

			c := new(big.Int).Exp(r, k.N, k.Square)
			c.Mul(c, bare).Mod(c, k.Square)
			require.Equal(t, c.String(), k.Encrypt(m, r).String())
			require.Equal(t, value, k.Decrypt(c).Int64())
		}
	}
}

// The chord-and-tangent rule needs y, so B is chosen to put (2, 1) on the curve.
func TestTheLadderFollowsChordsAndTangents(t *testing.T) {
	const p = 10007
	curve := bigref.NewCurve(279, big.NewInt(p))
	require.EqualValues(t, 279, curve.D.Int64()<<32%p)
	mod := func(x int64) int64 { return (x%p + p) % p }
	over := func(x, y int64) int64 {
		return mod(x * new(big.Int).ModInverse(big.NewInt(mod(y)), big.NewInt(p)).Int64())
	}
	a := mod(4*curve.D.Int64() - 2)
	b := mod(8 + 4*a + 2)

	x, slope := int64(2), over(12+4*a+1, 2*b)
	for k := int64(2); k < 100; k++ {
		x = mod(b*slope*slope - a - x - 2)
		y := mod(slope*(2-x) - 1)
		slope = over(y-1, x-2)
		gotX, gotZ := curve.Multiple(big.NewInt(k))
		require.Equal(t, x, over(gotX.Int64(), gotZ.Int64()), "%d times the point", k)
	}
}

func TestLCM(t *testing.T) {
	assert.EqualValues(t, 1, bigref.LCM(0).Int64())
	assert.EqualValues(t, 232792560, bigref.LCM(20).Int64())
}
