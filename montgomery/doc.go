// Package montgomery does batches of big-number modular multiplications, exponentiations,
// inverses, GCDs and Jacobi symbols, on NVIDIA GPUs or on all the cores of the CPU.
//
// Open an [Engine] once, share it between goroutines, and give it as many items
// in each call as there are. Every operation comes in two forms: on slices of
// [math/big.Int], and on [Packed] bytes with no allocation per item.
//
// # Batches
//
// An operand of one number applies to every item; the others must be equally
// long. For every m > 0 the result is the mathematical one, in [0, m), whatever
// the signs and sizes of the operands, and whether m is odd or even.
//
// # Errors
//
// A bad item has no result, and the call returns the other items' results along
// with a [*BatchError]. Never ignore that error: two failed items have equal
// results (nil, or zero bytes), so a verifier that compares them accepts a forgery.
//
// Any other error means that there are no results at all.
//
// # Secrets
//
// Only [Engine.ModExpSecret], and the operations on a secret [Vector], run in constant time.
package montgomery
