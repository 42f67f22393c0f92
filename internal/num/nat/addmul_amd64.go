//go:build !purego

package nat

import (
	"math/big"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../../cpu/gen . -out ../../num/nat/adx_amd64.s -stubs ../../num/nat/adx_amd64.go -pkg nat

// AddMul adds x·y to as many words of z as x has, and returns the carry.
func AddMul(z, x []big.Word, y big.Word) big.Word {
	if len(x) == 0 || !cpu.X86.HasADX || !cpu.X86.HasBMI2 {
		return addMulGo(z, x, y)
	}
	return big.Word(addMulADX((*uint)(&z[:len(x)][0]), (*uint)(&x[0]), uint(y), len(x)))
}
