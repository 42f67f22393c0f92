// Package batchrsa does RSA in batches on a [montgomery.Engine].
//
// A [PrivateKey] decrypts and signs, and a [PublicKey] encrypts and verifies,
// as many items in a call as there are. A [Batcher] is for servers that meet one
// item at a time: it is a [crypto.Signer] and a [crypto.Decrypter].
// The engine gathers concurrent small calls into batches, whatever their keys. Results are those of [crypto/rsa].
//
// # Errors
//
// A bad item fails alone. Its result is nil, and the call returns the other
// results along with a [*montgomery.BatchError] that lists it. Any other error
// means that there are no results at all. Inputs are never changed.
//
// # Secrets
//
// Decryption, signing, encryption and the raw operations take time that depends
// on the lengths of the key and its primes, and on no secret value. Setting up a
// private key, which is done once, takes variable time. Every private result is
// raised to the public exponent and compared with its input before it is used,
// since one faulty signature gives away the key.
//
// Where the engine picks the GPU, all of a private operation but its padding runs
// there: reduction modulo the primes, recombination and the check too. Only in a gathered batch of
// several keys does the host reduce, recombine and compare. Randomness comes from [crypto/rand]. Calls make no reports to [montgomery.WithProgress].
package batchrsa
