package primes

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryShortRange(t *testing.T) {
	for _, start := range []int64{-2, 1009*1009 - 20, 1<<31 - 20} {
		for lo := start; lo < start+22; lo++ {
			var want []int64
			for hi := lo; hi < start+40; hi++ {
				require.Equal(t, want, Between(lo, hi), "from %d to %d", lo, hi)
				if big.NewInt(hi).ProbablyPrime(0) {
					want = append(want, hi)
				}
			}
		}
	}
	assert.Empty(t, Between(100, 2))
}

func TestTheCountBelowAMillion(t *testing.T) {
	assert.Len(t, Between(0, 1_000_000), 78498)
}
