//go:build (amd64 || arm64) && !purego

package nat

import "math/big"

// addMulWords is AddMul for n words.
//
//go:noescape
func addMulWords(z, x *uint, y uint, n int) (carry uint)

// mulBlocks is Mul for whole blocks, and a z whose lower half is zero.
//
//go:noescape
func mulBlocks(z, x, y *uint, words int)

// sqrBlocks is mulBlocks with y = x.
//
//go:noescape
func sqrBlocks(z, x *uint, words int)

// divideByRBlocks is DivideByR for whole blocks.
//
//go:noescape
func divideByRBlocks(z, t, n *uint, negInverse uint, words int)

func inBlocks(x []big.Word) bool { return len(x)%blockWords == 0 && HasAssembly() }

// first returns the address of x, which must have so many words.
func first(x []big.Word, words int) *uint { return (*uint)(&x[:words][0]) }

// AddMul adds x·y to as many words of z as x has, and returns the carry.
func AddMul(z, x []big.Word, y big.Word) big.Word {
	if len(x) == 0 || !HasAssembly() {
		return addMulGo(z, x, y)
	}
	return big.Word(addMulWords(first(z, len(x)), first(x, len(x)), uint(y), len(x)))
}

// Mul sets z to x·y. The factors have one length, and z has twice that and overlaps neither.
func Mul(z, x, y []big.Word) {
	if !inBlocks(x) {
		mulByRows(z, x, y)
		return
	}
	size := len(x)
	clear(z[:size])
	mulBlocks(first(z, 2*size), first(x, size), first(y, size), size)
}

// Sqr is Mul with y = x.
func Sqr(z, x []big.Word) {
	if !inBlocks(x) {
		sqrByRows(z, x)
		return
	}
	size := len(x)
	clear(z[:size])
	sqrBlocks(first(z, 2*size), first(x, size), size)
}

// DivideByR is Montgomery's reduction, for the R that is just too long for n's words.
// It sets z to (t + q·n)/R, for the q < R that makes it whole, less n if that is not below R.
// t is twice as long as n, and is overwritten. negInverse is -1/n modulo one word.
func DivideByR(z, t, n []big.Word, negInverse big.Word) {
	if !inBlocks(n) {
		divideByRows(z, t, n, negInverse)
		return
	}
	size := len(n)
	divideByRBlocks(first(z, size), first(t, 2*size), first(n, size), uint(negInverse), size)
}
