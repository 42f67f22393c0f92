package fixed

import (
	"math/bits"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// A reciprocal's mantissa is above 2^reciprocalBits, and at most twice that.
const reciprocalBits = 60

// Reciprocal is ±mantissa·2^shift, which is within 2^-59 of 1/x for some x, as a share of it.
type Reciprocal struct {
	mantissa uint64
	shift    int32
	sign     uint8
	// exact is 1 if x is a power of two, and otherwise 0.
	exact uint8
}

// Reciprocal returns that of x/2^scale, unless x is zero.
func (x *Number) Reciprocal(scale int) (r Reciprocal, exists bool) {
	length := x.BitLen()
	index, zeros := uint64(length-1)/64, uint64(-length)&63
	var top, second, ones uint64
	for i, word := range x.magnitude {
		top |= word & equalMask(uint64(i), index)
		second |= word & equalMask(uint64(i+1), index)
		ones += uint64(bits.OnesCount64(word))
	}
	carried, _ := bits.Mul64(second, 1<<zeros)
	// The divisor has x's leading 63 bits, so x is about divisor·2^(length-63).
	divisor := (top<<zeros | carried) >> 1

	// This is 2^(63+reciprocalBits)/divisor, a bit at a time: the time of the CPU's division varies.
	// The remainder stays below the divisor, and so fits when it is doubled.
	remainder := uint64(1) << 61
	for range reciprocalBits + 2 {
		remainder *= 2
		_, less := bits.Sub64(remainder, divisor, 0)
		remainder -= divisor & (less - 1)
		r.mantissa = 2*r.mantissa + 1 - less
	}
	r.shift = int32(scale - length - reciprocalBits)
	r.sign = uint8(x.negative & 1)
	r.exact = uint8(equalMask(ones, 1) & 1)
	return r, nat.Nonzero(ones) == 1
}

// Keeps reports whether r·2^scale, rounded to an integer, is either exact or above 2^precision.
func (r Reciprocal) Keeps(precision, scale int) bool {
	needed := int64(precision) - int64(precision+1)*int64(r.exact)
	return int64(r.shift)+int64(scale)+reciprocalBits >= needed
}

// SetReciprocal is [Number.SetFloat] for r.
func (x *Number) SetReciprocal(r Reciprocal, scale int) bool {
	return x.setScaled(-uint64(r.sign), r.mantissa, int64(r.shift)+int64(scale))
}
