package paillier

// UncheckedKey is NewPrivateKey with no test of the primes.
var UncheckedKey = newPrivateKey
