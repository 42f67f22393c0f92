package prime

import (
	"context"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
)

// deceiver returns a product p(2p − 1) with p = 3 mod 4, which passes a round for a quarter of all bases.
func deceiver(bits int) *big.Int {
	for p := power(bits, 3); ; p.Add(p, big.NewInt(4)) {
		if q := new(big.Int).Lsh(p, 1); p.ProbablyPrime(0) && q.Sub(q, one).ProbablyPrime(0) {
			return product(p, q)
		}
	}
}

// proth returns the least prime k·2^twos + 1 with k odd.
func proth(twos int) *big.Int {
	n := power(twos, 1)
	for !n.ProbablyPrime(0) {
		n.Add(n, power(twos+1, 0))
	}
	return n
}

func TestAgreesWithProbablyPrime(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, slow bool) {
		p, random := nextPrime(power(66, 0), false), bigref.NewGenerator(1)
		numbers := []*big.Int{
			big.NewInt(-7), new(big.Int).Neg(p), product(p, p), product(p, p, p), power(127, -1), power(128, 1), power(67, -1),
			proth(100), product(proth(60), proth(70)), number("318665857834031151167461"), number("3317044064679887385961981"),
		}
		numbers = append(numbers, slices.Repeat([]*big.Int{deceiver(40)}, 100)...)
		for i := range int64(100) {
			numbers = append(numbers, big.NewInt(i), power(64, i-60))
		}
		if !slow {
			numbers = append(numbers, power(521, -1), power(1279, -1), power(1277, -1), proth(700), power(1024, 1))
			for i := range 2000 {
				numbers = append(numbers, random.Hard(60+i%450))
			}
		}
		before := texts(numbers)
		verdicts, err := Test(watched(t, len(numbers)), e, numbers)
		require.NoError(t, err)
		for i, n := range numbers {
			assert.Equal(t, n.ProbablyPrime(0), verdicts[i], n)
		}
		assert.Equal(t, before, texts(numbers))
	})
}

func TestRoundsAndEarlyExit(t *testing.T) {
	rounds := func(n *big.Int, copies int) float64 {
		e := onCPU(t)
		_, err := Test(t.Context(), e, slices.Repeat([]*big.Int{n}, copies))
		require.NoError(t, err)
		return float64(e.Stats().CPUItems) / float64(copies)
	}
	assert.EqualValues(t, 64, rounds(power(127, -1), 3))
	assert.EqualValues(t, 1, rounds(power(67, -1), 3))
	assert.Zero(t, rounds(product(power(127, -1), big.NewInt(1021)), 3))
	// Only fresh, uniform bases let a quarter through: 1 + 3/4 + 60/256 rounds, give or take 0.05.
	assert.InDelta(t, 1.98, rounds(deceiver(40), 8000), 0.4)
}

// The chains of these numbers are long, and bases of every order of two put −1 at every place in them.
func TestStrongTestFollowsLongChains(t *testing.T) {
	p, q := proth(70), proth(66)
	var numbers, bases []*big.Int
	var want []bool
	for _, n := range []*big.Int{p, product(p, q)} {
		// A power of this base has an order that is a power of two, modulo both primes.
		odd := product(new(big.Int).Rsh(p, 70), new(big.Int).Rsh(q, 66))
		for g := range int64(12) {
			for twos := range uint(72) {
				base := new(big.Int).Exp(big.NewInt(g+2), new(big.Int).Lsh(odd, twos), n)
				numbers, bases, want = append(numbers, n), append(bases, base), append(want, plainStrongTest(n, base))
			}
		}
	}
	got, err := (&call{engine: onCPU(t)}).strongTest(t.Context(), numbers, bases)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Contains(t, want[len(want)/2:], true)
	assert.Contains(t, want[len(want)/2:], false)
}

func plainStrongTest(n, base *big.Int) bool {
	last := new(big.Int).Sub(n, one)
	twos := last.TrailingZeroBits()
	y := new(big.Int).Exp(base, new(big.Int).Rsh(last, twos), n)
	passed := y.Cmp(one) == 0
	for range twos {
		passed = passed || y.Cmp(last) == 0
		y.Exp(y, two, n)
	}
	return passed
}

func TestPublicVectors(t *testing.T) {
	var numbers, bases, composites []*big.Int
	var want []bool
	for _, line := range vectorLines(t, "boringssl/miller_rabin_tests.txt") {
		switch name, value, _ := strings.Cut(line, " = "); name {
		case "Result":
			want = append(want, value == "PossiblyPrime")
		case "W":
			numbers = append(numbers, number("0x"+value))
		case "B":
			bases = append(bases, number("0x"+value))
		}
	}
	for _, name := range []string{"A001262", "A002997", "A014233"} {
		for _, line := range vectorLines(t, "oeis/"+name+".txt") {
			composites = append(composites, number(line))
			if name != "A002997" {
				numbers, bases, want = append(numbers, number(line)), append(bases, two), append(want, true)
			}
		}
	}
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) {
		got, err := (&call{engine: e}).strongTest(t.Context(), numbers, bases)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		verdicts, err := Test(t.Context(), e, composites)
		require.NoError(t, err)
		assert.NotContains(t, verdicts, true)

		factors, err := Factor(t.Context(), e, composites[:len(composites)-2], 0)
		require.NoError(t, err)
		for i, f := range factors {
			checkFactorization(t, composites[i], f)
		}
	})
}

func TestBadNumbers(t *testing.T) {
	e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU, MaxExponentBits: 127})
	require.NoError(t, err)
	defer e.Close()
	verdicts, err := Test(t.Context(), e, []*big.Int{nil, power(127, -1), power(521, -1)})
	assert.Equal(t, []bool{false, true, false}, verdicts)
	failed := causes(t, err)
	assert.Len(t, failed, 2)
	assert.ErrorIs(t, failed[0], montgomery.ErrNil)
	assert.EqualError(t, failed[2], "the number has 521 bits, over the limit of 127")

	verdicts, err = Test(t.Context(), e, nil)
	assert.NoError(t, err)
	assert.Empty(t, verdicts)
}

func TestCallsEndWithTheContextOrTheEngine(t *testing.T) {
	hard := product(nextPrime(power(200, 0), false), nextPrime(power(220, 0), false))
	// Each would take minutes, but for its first item, whose report ends it.
	for name, call := range map[string]func(context.Context, *montgomery.Engine) (results int, err error){
		"Test": func(ctx context.Context, e *montgomery.Engine) (int, error) {
			verdicts, err := Test(ctx, e, append(slices.Repeat([]*big.Int{power(11213, -1)}, 100), two))
			return len(verdicts), err
		},
		"Generate": func(ctx context.Context, e *montgomery.Engine) (int, error) {
			primes, err := Generate(ctx, e, seeded(1), Spec{Bits: 40}, MaxCount)
			return len(primes), err
		},
		"Factor": func(ctx context.Context, e *montgomery.Engine) (int, error) {
			factors, err := Factor(ctx, e, []*big.Int{hard, two}, 1<<62)
			return len(factors), err
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := onCPU(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			results, err := call(montgomery.WithProgress(ctx, func(int, int) { cancel() }), e)
			assert.ErrorIs(t, err, context.Canceled)
			assert.Zero(t, results)

			_, err = call(montgomery.WithProgress(t.Context(), func(int, int) { go e.Close() }), e)
			assert.ErrorIs(t, err, montgomery.ErrClosed)
			_, err = call(t.Context(), nil)
			assert.ErrorIs(t, err, montgomery.ErrInvalid)
		})
	}
}
