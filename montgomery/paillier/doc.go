// Package paillier is Paillier's additively homomorphic encryption for arrays of numbers, on a
// [montgomery.Engine]. Its keys and its encoding of numbers are those of python-paillier.
//
// A [PublicKey] encrypts [Plain] numbers into an [Array], whose ciphertexts stay on the GPU, or on
// the CPU where there is none. Arrays can be added, multiplied by plain numbers and matrices, and
// summed into histograms. A [PrivateKey] decrypts them, and encrypts faster. Close an array to free its memory at once.
//
// # Overflow
//
// An array has an [Encoding]: one exponent, and a bound on its magnitudes. Both follow from types, declarations
// and lengths, never from values or from the size of a selection. Decryption fails an item outside the bound
// with [ErrOverflow]. Only [FullWidth] integers can overflow unnoticed.
//
// # Secrets
//
// Encryption, [Array.AddPlain], [Array.MulPlain], masking and decryption take constant time, but for the signs
// and lengths that a [math/big.Int] shows. Matrices and histograms do the same work whatever their entries
// and labels, at addresses that vary. Indices take variable time, and so does preparing a key, once.
//
// Paillier is malleable and has no integrity: whoever has the public key can change what an array
// decrypts to. Keys below 2048 bits are for tests and old data only.
//
// # Errors
//
// Bad items are listed in a [*montgomery.BatchError]. Decryption returns the other items beside it.
// A call that makes an array, or exports one, returns nothing with any error.
package paillier
