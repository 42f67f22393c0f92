package small

import "math/bits"

// No composite below 2^64 is a strong probable prime to all of these bases, and
// none below pseudoprimes[i] to the first i+1 of them (OEIS A014233).
var (
	bases        = [...]uint64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37}
	pseudoprimes = [len(bases)]uint64{
		2047, 1373653, 25326001, 3215031751, 2152302898747, 3474749660383, 341550071728321, 341550071728321,
		3825123056546413051, 3825123056546413051, 3825123056546413051, 1<<64 - 1,
	}
)

// IsPrime reports whether n is prime. It is never wrong.
func IsPrime(n uint64) bool {
	for _, p := range bases {
		if n%p == 0 {
			return n == p
		}
	}
	if n == 1 {
		return false
	}
	for i, base := range bases {
		if !strongProbablePrime(n, base) {
			return false
		}
		if n < pseudoprimes[i] {
			break
		}
	}
	return true
}

// strongProbablePrime is a round of Miller and Rabin's test, for an odd n above the base.
func strongProbablePrime(n, base uint64) bool {
	inverse := newModulus(Uint{0, n}).inverse
	twos := bits.TrailingZeros64(n - 1)
	unit := -n % n // R mod n, which is 1 in Montgomery form
	_, square := bits.Div64(base, 0, n)
	power := unit
	for odd := (n - 1) >> twos; odd != 0; odd >>= 1 {
		if odd&1 == 1 {
			power = mulWord(power, square, n, inverse)
		}
		square = mulWord(square, square, n, inverse)
	}
	if power == unit {
		return true
	}
	for range twos {
		if power == n-unit {
			return true
		}
		power = mulWord(power, power, n, inverse)
	}
	return false
}
