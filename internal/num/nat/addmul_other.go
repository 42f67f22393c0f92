//go:build !amd64 || purego

package nat

import "math/big"

// AddMul adds x·y to as many words of z as x has, and returns the carry.
func AddMul(z, x []big.Word, y big.Word) big.Word { return addMulGo(z, x, y) }
