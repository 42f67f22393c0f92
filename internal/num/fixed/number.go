// Package fixed converts secret machine numbers to fixed point, and lays them out in plaintexts.
// No branch or address in it depends on a value, unless a comment says so. Whether a value
// fits is told to the caller, and so is public.
package fixed

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// The fields of a float64.
const (
	fractionBits = 52
	exponentBias = 1023
	// exponentOfInfinity is also the mask of the exponent's field.
	exponentOfInfinity = 0x7ff
)

// Number is a signed integer. It comes from a [Codec].
type Number struct {
	// negative is all ones or zero. Zero may have either sign.
	negative  uint64
	magnitude []uint64
}

// equalMask returns all ones if a = b, and otherwise zero.
func equalMask(a, b uint64) uint64 { return nat.Nonzero(a^b) - 1 }

// positivePart returns max(x, 0).
func positivePart(x int64) int64 { return x &^ (x >> 63) }

func atMost(x, limit int64) int64 { return x - positivePart(x-limit) }

// roundShift returns x/2^n to the nearest, and to the even one of two, for x < 2^62 and n ≥ 0.
func roundShift(x uint64, n int64) uint64 {
	// Doubling x leaves a bit to drop even if n is 0.
	drop := uint64(atMost(n, 63)) & 63
	odd := x >> drop & 1
	return (2*x + 1<<drop - 1 + odd) >> drop >> 1
}

// SetUint64 sets x to v.
func (x *Number) SetUint64(v uint64) {
	clear(x.magnitude)
	x.negative = 0
	x.magnitude[0] = v
}

// SetInt64 sets x to v.
func (x *Number) SetInt64(v int64) {
	sign := uint64(v >> 63)
	x.SetUint64(uint64(v) ^ sign - sign)
	x.negative = sign
}

// SetFloat sets x to v·2^scale, rounded to the nearest integer, and to the even one of two.
// v is finite. It reports whether x has room for that.
func (x *Number) SetFloat(v float64, scale int) bool {
	encoded := math.Float64bits(v)
	exponent := encoded >> fractionBits & exponentOfInfinity
	normal := nat.Nonzero(exponent)
	mantissa := encoded&(1<<fractionBits-1) | normal<<fractionBits
	shift := int64(exponent+1-normal) - exponentBias - fractionBits + int64(scale)
	return x.setScaled(-(encoded >> 63), mantissa, shift)
}

// setScaled sets x to ±mantissa·2^shift, rounded as for SetFloat. The mantissa is below 2^62, and negative is all ones or zero.
func (x *Number) setScaled(negative, mantissa uint64, shift int64) bool {
	mantissa = roundShift(mantissa, positivePart(-shift))
	up := uint64(positivePart(shift))
	high, low := bits.Mul64(mantissa, 1<<(up&63))
	for i := range x.magnitude {
		x.magnitude[i] = low&equalMask(uint64(i), up/64) | high&equalMask(uint64(i), up/64+1)
	}
	x.negative = negative
	beyond := uint64(int64(len(x.magnitude))-2-int64(up/64)) >> 63
	return beyond&nat.Nonzero(mantissa) == 0
}

// SetBig sets x to v, and reports whether x has room for it. Its time shows v's sign and length.
func (x *Number) SetBig(v *big.Int) bool {
	x.SetInt64(int64(v.Sign()))
	x.magnitude[0] = 0
	if v.BitLen() > 64*len(x.magnitude) {
		return false
	}
	for i, word := range v.Bits() {
		at := i * bits.UintSize
		x.magnitude[at/64] |= uint64(word) << (at % 64)
	}
	return true
}

// Big sets z to x. Its time shows x's sign and length.
func (x *Number) Big(z *big.Int) *big.Int {
	length := len(x.magnitude)
	for length > 0 && x.magnitude[length-1] == 0 {
		length--
	}
	words := make([]big.Word, length*64/bits.UintSize)
	for i := range words {
		at := i * bits.UintSize
		words[i] = big.Word(x.magnitude[at/64] >> (at % 64))
	}
	z.SetBits(words)
	if x.negative != 0 {
		z.Neg(z)
	}
	return z
}

// Magnitude writes as many bytes of |x| as dst has, big-endian. It returns 1 if x is negative, and otherwise 0.
func (x *Number) Magnitude(dst []byte) (sign uint8) {
	nat.StoreWords(dst, x.magnitude)
	return uint8(x.negative & 1)
}

// Cover sets each bit of x's magnitude that y's has. They come from codecs of one format.
func (x *Number) Cover(y *Number) {
	for i, word := range y.magnitude {
		x.magnitude[i] |= word
	}
}

// BitLen returns the length of x's magnitude.
func (x *Number) BitLen() int {
	var length uint64
	for i, word := range x.magnitude {
		own := uint64(64*i + bits.Len64(word|1))
		length ^= (length ^ own) & -nat.Nonzero(word)
	}
	return int(length)
}

// Uint64 returns x, if it fits.
func (x *Number) Uint64() (v uint64, fits bool) {
	v = x.magnitude[0]
	return v, nat.Nonzero(x.magnitude[1:]...)|nat.Nonzero(v&x.negative) == 0
}

// Int64 returns x, if it fits.
func (x *Number) Int64() (v int64, fits bool) {
	low := x.magnitude[0]
	// The largest magnitude is 2^63 - 1, and one more for a negative number.
	_, over := bits.Sub64(math.MaxInt64-x.negative, low, 0)
	return int64(low ^ x.negative - x.negative), nat.Nonzero(x.magnitude[1:]...)|over == 0
}

// Float returns the float64 nearest to x·2^scale, or the even one of two, if that is finite.
func (x *Number) Float(scale int) (v float64, finite bool) {
	// Find the top word that is not zero, the one below it, and whether any below that is not zero.
	var top, second, sticky, index, previous, below uint64
	for i, word := range x.magnitude {
		take := -nat.Nonzero(word)
		top ^= (top ^ word) & take
		second ^= (second ^ previous) & take
		sticky ^= (sticky ^ below) & take
		index ^= (index ^ uint64(i)) & take
		below |= previous
		previous = word
	}
	zeros := uint64(bits.LeadingZeros64(top | 1))
	carried, rest := bits.Mul64(second, 1<<(zeros&63))
	leading := top<<(zeros&63) | carried
	// The mantissa has 62 bits, of which the last stands for all that follow.
	const spare = 62 - (fractionBits + 1)
	mantissa := leading>>2 | nat.Nonzero(leading&3, rest, sticky)

	exponent := int64(64*index+63-zeros) + int64(scale) + exponentBias
	subnormal := positivePart(1 - exponent)
	field := uint64(atMost(exponent+subnormal, exponentOfInfinity))
	// The mantissa's leading bit adds one to the field, and so does a carry out of the rounding.
	encoded := (field-1)<<fractionBits + roundShift(mantissa, spare+subnormal)
	nonzero := -nat.Nonzero(top)
	encoded &= nonzero
	return math.Float64frombits(encoded | x.negative&nonzero<<63), encoded < exponentOfInfinity<<fractionBits
}
