package bigref_test

import (
	"context"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

func openGMP(t *testing.T) bigref.Oracle {
	gmp, err := bigref.GMP()
	if err != nil {
		require.ErrorIs(t, err, bigref.ErrNoGMP)
	}
	need.Or(t, "gmp", err)
	return gmp
}

// power is x^y mod m by the definition, or -1 if there is none.
func power(x, y, m int64) int64 {
	x = (x%m + m) % m
	if y < 0 {
		for inverse := range m {
			if inverse*x%m == 1%m {
				return power(inverse, -y, m)
			}
		}
		return -1
	}
	z := 1 % m
	for range y {
		z = z * x % m
	}
	return z
}

func checkSmallNumbers(t *testing.T, oracle bigref.Oracle) {
	for m := int64(1); m <= 12; m++ {
		for x := int64(-13); x <= 13; x++ {
			for y := int64(-4); y <= 4; y++ {
				bx, by, bm := big.NewInt(x), big.NewInt(y), big.NewInt(m)
				require.Equal(t, (x*y%m+m)%m, oracle.ModMul(bx, by, bm).Int64(), "%d·%d mod %d", x, y, m)
				got := int64(-1)
				if z := oracle.ModExp(bx, by, bm); z != nil {
					got = z.Int64()
				}
				require.Equal(t, power(x, y, m), got, "%d^%d mod %d", x, y, m)
				require.Equal(t, []int64{x, y, m}, []int64{bx.Int64(), by.Int64(), bm.Int64()})
			}
		}
	}
	two := big.NewInt(2)
	for _, bad := range [][3]*big.Int{{nil, two, two}, {two, nil, two}, {two, two, nil}, {two, two, new(big.Int)}, {two, two, big.NewInt(-7)}} {
		require.Nil(t, oracle.ModMul(bad[0], bad[1], bad[2]))
		require.Nil(t, oracle.ModExp(bad[0], bad[1], bad[2]))
	}
}

func TestBigFollowsTheDefinition(t *testing.T) { checkSmallNumbers(t, bigref.Big()) }
func TestGMPFollowsTheDefinition(t *testing.T) { checkSmallNumbers(t, openGMP(t)) }

func TestOraclesAgree(t *testing.T) {
	gmp, g := openGMP(t), bigref.NewGenerator(1)
	require.Equal(t, gmp.Name, bigref.Best().Name)
	for bits := 1; bits < 1100; bits++ {
		m := g.Hard(bits)
		x, y := g.Unreduced(m), g.Hard(bits%131)
		if bits%2 == 0 {
			x.Neg(x)
		}
		if bits%3 == 0 {
			y.Neg(y)
		}
		require.Equal(t, bigref.Big().ModMul(x, y, m).String(), gmp.ModMul(x, y, m).String())
		require.Equal(t, bigref.Big().ModExp(x, y, m).String(), gmp.ModExp(x, y, m).String())
	}
}

func TestBatch(t *testing.T) {
	x := make([]*big.Int, 3001)
	for i := range x {
		x[i] = big.NewInt(int64(i))
	}
	mul := bigref.Big().ModMul
	got, err := mul.Batch(t.Context(), x, x[3:4], x)
	require.NoError(t, err)
	require.Len(t, got, len(x))
	require.Nil(t, got[0])

	got, err = mul.Batch(t.Context(), x, x[3:4], x[101:102])
	require.NoError(t, err)
	for i, z := range got {
		require.EqualValues(t, 3*i%101, z.Int64())
	}

	_, err = mul.Batch(t.Context(), x, x[:2], x)
	require.ErrorContains(t, err, "unequal")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = mul.Batch(cancelled, x, x, x)
	require.ErrorIs(t, err, context.Canceled)
}

func TestGeneratorKeepsItsRanges(t *testing.T) {
	g, twin := bigref.NewGenerator(7), bigref.NewGenerator(7)
	for i := range 3000 {
		require.Equal(t, g.Hard(i%200).String(), twin.Hard(i%200).String())
	}
	for i := range 3000 {
		bits := i % 200
		require.Equal(t, bits, g.Uniform(bits).BitLen())
		require.Equal(t, bits, g.Hard(bits).BitLen())
		m := g.Modulus(bits)
		require.Equal(t, max(bits, 1), m.BitLen())
		require.EqualValues(t, 1, m.Bit(0))
		x := g.Residue(m)
		require.True(t, x.Sign() >= 0 && x.Cmp(m) < 0)
		require.GreaterOrEqual(t, g.Unreduced(m).Cmp(m), 0)
	}
}

func TestHardNumbersHaveLongRuns(t *testing.T) {
	g := bigref.NewGenerator(1)
	for _, digit := range []string{"0", "1"} {
		found := 0
		for range 200 {
			if strings.Contains(g.Hard(1024).Text(2), strings.Repeat(digit, 128)) {
				found++
			}
		}
		require.Greater(t, found, 40, "runs of %s", digit)
	}
}
