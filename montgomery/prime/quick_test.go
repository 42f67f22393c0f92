package prime

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func TestQuickVerdictsAreThoseOfMathBig(t *testing.T) {
	// The first two pass Miller-Rabin to base 2, and the second to every prime base up to 41.
	numbers := []*big.Int{power(67, -1), number("3317044064679887385961981"), power(127, -1), power(521, -1)}
	numbers = append(numbers, product(power(61, -1), power(61, -1)))
	for offset := range int64(400) {
		numbers = append(numbers, power(64, offset-50), power(200, offset))
	}
	e := onCPU(t)
	for _, rounds := range []int{0, 40} {
		verdicts, err := TestQuick(watched(t, len(numbers)), e, numbers, rounds)
		require.NoError(t, err)
		for i, n := range numbers {
			assert.Equal(t, n.ProbablyPrime(0), verdicts[i], "%v, %d rounds", n, rounds)
		}
	}
}

func TestQuickTakesTheRoundsThatItIsGiven(t *testing.T) {
	for rounds, powers := range map[int]int64{0: 1, 1: 1, 5: 5} {
		e := onCPU(t)
		verdicts, err := TestQuick(t.Context(), e, []*big.Int{power(127, -1)}, rounds)
		require.NoError(t, err)
		assert.True(t, verdicts[0])
		assert.Equal(t, powers, e.Stats().CPUItems)
	}
	for _, rounds := range []int{-1, MaxRounds + 1} {
		_, err := TestQuick(t.Context(), onCPU(t), nil, rounds)
		assert.ErrorIs(t, err, montgomery.ErrInvalid)
	}
}

// The composites that pass are sequence A217719 of the OEIS.
func TestLucasIsWrongOnlyForItsPseudoprimes(t *testing.T) {
	var wrong []int64
	for i := int64(101); i < 32000; i += 2 {
		n := big.NewInt(i)
		if passesLucas(t.Context(), n) != n.ProbablyPrime(0) {
			wrong = append(wrong, i)
		}
	}
	assert.Equal(t, []int64{989, 3239, 5777, 10877, 27971, 29681, 30739, 31631}, wrong)
}
