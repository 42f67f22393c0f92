//go:build !purego

package mont

import (
	"math/big"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../gen . -out ../mont/adx_amd64.s -stubs ../mont/adx_amd64.go -pkg mont

// addMul adds x·y to as many words of z as x has, and returns the carry.
func addMul(z, x []big.Word, y big.Word) big.Word {
	if len(x) == 0 || !cpu.X86.HasADX || !cpu.X86.HasBMI2 {
		return addMulGo(z, x, y)
	}
	return big.Word(addMulADX((*uint)(&z[:len(x)][0]), (*uint)(&x[0]), uint(y), len(x)))
}
