// Package ifma has two [mont.Machine]s that multiply with AVX-512 IFMA.
//
// A number is a little-endian row of limbs, each below 2^52 in a 64-bit word.
// The coarse machine keeps limb i of eight numbers in vector i. The fine machine
// keeps limbs 8i to 8i+7 of one number there. Both have R ≥ 4·2^W, so a product
// of two numbers below 2·2^W is below 2^W + N with no subtraction.
//
// No branch in the assembly depends on a number, and no address does but in pick.
package ifma

//go:generate go run -C ../gen . -out ../ifma/kernels_amd64.s -stubs ../ifma/kernels_amd64.go -pkg ifma

import (
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
)

const (
	limbBits = 52
	lanes    = 8
	// blockVectors is how many vectors the coarse kernels and scan take at a time.
	blockVectors = 5
)

// CoarseLimbs returns the coarse machine's length of a number, for moduli of modBits bits.
func CoarseLimbs(modBits int) int { return limbsFor(modBits, blockVectors) }

// FineLimbs returns the fine machine's length of a number, for moduli of modBits bits.
func FineLimbs(modBits int) int { return limbsFor(modBits, lanes) }

func limbsFor(modBits, multiple int) int {
	rBits, step := batch.Words(modBits)*bits.UintSize+2, multiple*limbBits
	return (rBits + step - 1) / step * multiple
}
