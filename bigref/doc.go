// Package bigref holds what batched arithmetic is checked against: two
// independent oracles, math/big and GMP, and a seeded [Generator] of the inputs
// on which multi-word arithmetic tends to go wrong. [Paillier] and [Curve] are
// the textbook's forms of two schemes that are built on such arithmetic.
//
// GMP is the system's libgmp.so.10, opened on first use. Building needs neither
// the library nor its headers.
//
// Nothing here runs in constant time, and the generator is not for keys.
package bigref
