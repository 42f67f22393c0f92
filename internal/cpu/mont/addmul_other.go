//go:build !amd64 || purego

package mont

import "math/big"

// addMul adds x·y to as many words of z as x has, and returns the carry.
func addMul(z, x []big.Word, y big.Word) big.Word { return addMulGo(z, x, y) }
