// Package primes lists small primes, by the sieve of Eratosthenes.
package primes

import "math"

// Between returns the primes from lo up to, but not including, hi, in order. It takes a byte for each odd number of that range.
func Between(lo, hi int64) (primes []int64) {
	if lo <= 2 && hi > 2 {
		primes = append(primes, 2)
	}
	first := max(lo, 3) | 1
	if hi <= first {
		return primes
	}
	// Entry i is for first + 2i.
	composite := make([]bool, (hi-first+1)/2)
	for _, p := range Between(3, int64(math.Sqrt(float64(hi-1)))+1) {
		multiple := max(p, (first+p-1)/p|1) * p
		for i := (multiple - first) / 2; i < int64(len(composite)); i += p {
			composite[i] = true
		}
	}
	for i, struck := range composite {
		if !struck {
			primes = append(primes, first+2*int64(i))
		}
	}
	return primes
}
