package prime

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func repeated(n *big.Int, times int) *big.Int { return product(slices.Repeat([]*big.Int{n}, times)...) }

func TestLongNumbersAreFactored(t *testing.T) {
	above := func(bits int) *big.Int { return nextPrime(power(bits, 12345), false) }
	m521 := power(521, -1)
	numbers := []*big.Int{
		power(128, 1), power(256, 1), power(MaxECMBits-1, 0),
		repeated(m521, 7), repeated(big.NewInt(1031), 409), repeated(product(above(40), above(150)), 6),
		product(repeated(above(36), 3), m521),
		product(above(12), above(13), above(20), above(33), above(34), above(44), m521),
	}
	factors, err := Factor(watched(t, len(numbers)), onCPU(t), numbers, 0)
	require.NoError(t, err)
	for i, f := range factors {
		checkFactorization(t, numbers[i], f)
	}
}

func TestPMinus1FindsALongFactor(t *testing.T) {
	// This prime less one has no factor above 1321.
	smooth := power(61, -1)
	e := onCPU(t)
	factors, err := Factor(t.Context(), e, []*big.Int{product(smooth, nextPrime(power(200, 0), false))}, 50_000)
	require.NoError(t, err)
	assert.Equal(t, smooth, factors[0].Primes[0])
}

func TestABudgetLeavesTheSameLongCofactorsEverywhere(t *testing.T) {
	const steps = 45_000
	var numbers []*big.Int
	for _, bits := range []int{20, 31, 33, 70} {
		numbers = append(numbers, product(nextPrime(power(bits, 999), true), nextPrime(power(130, 0), false)))
	}
	want, _ := Factor(t.Context(), onCPU(t), numbers, steps)
	assert.Nil(t, want[1].Cofactor)
	assert.Equal(t, numbers[3], want[3].Cofactor)
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) {
		factors, err := Factor(t.Context(), e, numbers, steps)
		require.ErrorIs(t, err, ErrUnfinished)
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(factors))
	})
}

func TestPerfectRoots(t *testing.T) {
	for _, root := range []*big.Int{big.NewInt(3), big.NewInt(1031), power(53, 5), power(521, -1)} {
		for _, k := range []int{2, 3, 7, 61} {
			if n := repeated(root, k); n.BitLen() <= MaxECMBits {
				assert.Equal(t, root, perfectRoot(n))
				assert.Nil(t, perfectRoot(plus(n, big.NewInt(4))))
			}
		}
	}
}
