// Package prime tests, generates and factors numbers in batches, on a
// [montgomery.Engine]. Everything works on the CPU as well as on a GPU.
//
// # Certainty
//
// Below 2^64 primality is decided exactly. A larger number is called prime after 64
// rounds of Miller and Rabin's test, with bases from [crypto/rand]. So a composite
// passes with probability at most 2^-128, even if it was chosen to pass, and a prime
// always does. [Factor] uses the same test, and [Generate] one with the same bound
// for composites. [TestQuick] does less.
//
// # Secrets
//
// [Generate] raises its candidates to powers by [montgomery.Engine.ModExpSecret], in
// constant time. Its time still shows how many candidates came before the prime. Its sieve
// divides the random start by small primes, and writes to addresses that follow from the
// remainders, so a program that can watch this one's caches may learn the prime. Primes
// below 2^64 are not hidden. The starts, the candidates and the sieve are wiped.
//
// All else takes variable time. Errors never quote a number.
//
// # Errors and progress
//
// As with the engine, bad items are listed in a [*montgomery.BatchError] and the
// others have their results; any other error means that there are none. Calls report
// to [montgomery.WithProgress].
package prime
