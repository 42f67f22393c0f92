package rns

import (
	"math/big"
	"slices"
)

// FirstAttempt returns the first attempt whose [General] system of k primes serves n.
func FirstAttempt(k int, n *big.Int) (attempt int) {
	for slices.ContainsFunc(candidates()[attempt*k:][:k], func(p prime) bool { return p.of(n.Bits()) == 0 }) {
		attempt++
	}
	return attempt
}
