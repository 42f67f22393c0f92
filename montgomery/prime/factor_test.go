package prime

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/montgomery"
)

func checkFactorization(t *testing.T, n *big.Int, f Factorization) {
	t.Helper()
	whole := product(f.Primes...)
	if f.Cofactor != nil {
		whole.Mul(whole, f.Cofactor)
		assert.True(t, f.Cofactor.Cmp(one) > 0 && !f.Cofactor.ProbablyPrime(0), "%v: %v", n, f)
	}
	assert.Equal(t, n.String(), whole.String())
	assert.True(t, slices.IsSortedFunc(f.Primes, (*big.Int).Cmp), "%v: %v", n, f)
	assert.False(t, slices.ContainsFunc(f.Primes, func(p *big.Int) bool { return !p.ProbablyPrime(0) }), "%v: %v", n, f)
}

func TestFactorsAreComplete(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, slow bool) {
		above := func(bits int) *big.Int { return nextPrime(power(bits, 0), false) }
		numbers := []*big.Int{
			power(127, 0), power(127, -1), power(128, -1), power(64, 1), power(67, -1), power(64, -1),
			product(above(63), above(63)), product(above(30), above(97)), product(above(28), above(28), above(60)),
		}
		for _, bits := range []int{1, 9, 10, 11, 16, 21, 25, 31} {
			for n := above(bits); n.BitLen() <= 128; n = product(n, above(bits)) {
				numbers = append(numbers, n)
			}
		}
		for n := range int64(300) {
			numbers = append(numbers, big.NewInt(n+1), big.NewInt(n+1031*1031-100))
		}
		random := bigref.NewGenerator(1)
		if !slow {
			numbers = append(numbers, product(above(39), above(40)))
			for i := range 1000 {
				numbers = append(numbers, random.Hard(1+i%72))
			}
		}
		before := texts(numbers)
		factors, err := Factor(watched(t, len(numbers)), e, numbers, 0)
		require.NoError(t, err)
		require.Equal(t, before, texts(numbers))
		for i, f := range factors {
			assert.Nil(t, f.Cofactor)
			checkFactorization(t, numbers[i], f)
		}
	})
}

func randomNumbers(count int) (numbers []*big.Int) {
	random := bigref.NewGenerator(2)
	for i := range count {
		n := random.Uniform(128 - i%70)
		numbers = append(numbers, n.Add(n, one))
	}
	return numbers
}

func TestABudgetLeavesTheSameCofactorsEverywhere(t *testing.T) {
	const steps = 20000
	numbers := randomNumbers(100)
	want, _ := Factor(t.Context(), onCPU(t), numbers, steps)
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) {
		factors, err := Factor(t.Context(), e, numbers, steps)
		require.ErrorIs(t, err, ErrUnfinished)
		failed := causes(t, err)
		for i, f := range factors {
			checkFactorization(t, numbers[i], f)
			assert.Equal(t, f.Cofactor != nil, failed[i] != nil)
		}
		assert.Less(t, len(failed), len(numbers))
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(factors))
	})
}

func TestNumbersThatHaveNoFactorization(t *testing.T) {
	e := onCPU(t)
	factors, err := Factor(t.Context(), e, []*big.Int{nil, big.NewInt(0), big.NewInt(-6), power(MaxECMBits, 0), big.NewInt(6)}, 0)
	failed := causes(t, err)
	assert.Len(t, failed, 4)
	for i, want := range []error{montgomery.ErrNil, ErrNotPositive, ErrNotPositive, montgomery.ErrTooLarge} {
		assert.ErrorIs(t, failed[i], want)
		assert.Zero(t, factors[i])
	}
	assert.Equal(t, []string{"2", "3"}, texts(factors[4].Primes))
	_, err = Factor(t.Context(), e, nil, -1)
	assert.ErrorIs(t, err, montgomery.ErrInvalid)
}

// Rho alone would take some 10^7 steps for the first, and 10^10 for the second.
func TestAnExplicitBudgetGoesToCurvesToo(t *testing.T) {
	above := func(bits int) *big.Int { return nextPrime(power(bits, 12345), false) }
	for steps, n := range map[int64]*big.Int{1 << 20: product(above(44), above(45)), 1 << 26: product(above(62), above(64))} {
		factors, err := Factor(t.Context(), onCPU(t), []*big.Int{n}, steps)
		require.NoError(t, err)
		checkFactorization(t, n, factors[0])
	}
}

// A curve often finds both primes of such a number at once.
func TestShortNumbersThatOutlastRho(t *testing.T) {
	e := onCPU(t)
	primes, err := Generate(t.Context(), e, seeded(1), Spec{Bits: 32}, 400)
	require.NoError(t, err)
	var numbers []*big.Int
	for p := range slices.Chunk(primes, 2) {
		numbers = append(numbers, product(p...), product(p[0], p[0], p[len(numbers)%4/2]))
	}
	factors, err := Factor(t.Context(), e, numbers, 0)
	require.NoError(t, err)
	for i, f := range factors {
		checkFactorization(t, numbers[i], f)
	}
}

func TestALongStepCountsForMore(t *testing.T) {
	const steps = 100_000
	p := nextPrime(power(33, 999), true)
	factors, err := Factor(t.Context(), onCPU(t), []*big.Int{product(p, power(127, -1)), product(p, power(2203, -1))}, steps)
	assert.Equal(t, map[int]error{1: ErrUnfinished}, causes(t, err))
	assert.Equal(t, p, factors[0].Primes[0])
}

func TestSearchesInHalvesEndAsTheyWouldTogether(t *testing.T) {
	program, err := ecm.NewProgram(t.Context(), 20, 300)
	require.NoError(t, err)
	ends := func(e *montgomery.Engine, least int) (texts []string) {
		var searches []*ecm.Search
		for _, p := range []int64{10007, 100003, 200003, 1000003, 2147483647} {
			searches = append(searches, &ecm.Search{N: product(big.NewInt(p), power(89, -1)), FirstSigma: 7, Count: 10})
		}
		require.NoError(t, perform(t.Context(), e, 0, func(ctx context.Context, c *call) error {
			return searcher{call: c, program: program}.runInHalves(ctx, searches, least)
		}))
		for _, s := range searches {
			assert.Zero(t, s.Left())
			texts = append(texts, fmt.Sprint(s.Factor, s.Tried))
		}
		return texts
	}
	want := ends(onCPU(t), leastHalf)
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) { assert.Equal(t, want, ends(e, 2)) })
}
