//go:build !(amd64 || arm64) || purego

package nat

import "math/big"

// HasAssembly reports whether the products run in assembly.
func HasAssembly() bool { return false }

// AddMul adds x·y to as many words of z as x has, and returns the carry.
func AddMul(z, x []big.Word, y big.Word) big.Word { return addMulGo(z, x, y) }

// Mul sets z to x·y. The factors have one length, and z has twice that and overlaps neither.
func Mul(z, x, y []big.Word) { mulByRows(z, x, y) }

// Sqr is Mul with y = x.
func Sqr(z, x []big.Word) { sqrByRows(z, x) }

// DivideByR is Montgomery's reduction, as the version with assembly describes it.
func DivideByR(z, t, n []big.Word, negInverse big.Word) { divideByRows(z, t, n, negInverse) }
