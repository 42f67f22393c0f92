// Package prime tests, generates and factors numbers in batches, on a
// [montgomery.Engine]. Everything works on the CPU as well as on a GPU.
//
// # Certainty
//
// Below 2^64 primality is decided exactly. A larger number is called prime after 64
// rounds of Miller and Rabin's test, with bases from [crypto/rand]. So a composite
// passes with probability at most 2^-128, even if it was chosen to pass, and a prime
// always does. [Generate] and [Factor] use the same test. [TestQuick] does less.
//
// # Secrets
//
// Nothing here takes constant time, and no memory is wiped. Someone who can watch
// the time, the caches or the GPU of a machine that generates a prime may learn
// about it. Errors never quote a number.
//
// # Errors and progress
//
// As with the engine, bad items are listed in a [*montgomery.BatchError] and the
// others have their results; any other error means that there are none. Calls report
// to [montgomery.WithProgress].
package prime
