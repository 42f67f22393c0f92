package nat

import "math/bits"

// Less returns 1 if x < y, and otherwise 0. They are equally long.
func Less(x, y []uint64) (borrow uint64) {
	for i, word := range x {
		_, borrow = bits.Sub64(word, y[i], borrow)
	}
	return borrow
}

// negInverse64 returns -1/x mod 2^64 for an odd x.
func negInverse64(x uint64) uint64 {
	// An odd number is its own inverse to 3 bits, and each step doubles that.
	inverse := x
	for range 5 {
		inverse *= 2 - inverse*x
	}
	return -inverse
}

// Nonzero returns 1 if any word of x is not zero, and otherwise 0.
func Nonzero(x ...uint64) uint64 {
	var all uint64
	for _, word := range x {
		all |= word
	}
	return (all | -all) >> 63
}

// HasFactor reports whether an odd d > 1 divides x. Only d may show in its time.
//
// It adds the multiple of d that clears x word by word. What is carried out is at most d,
// and is congruent to x/2^(64·len(x)).
func HasFactor(x []uint64, d uint64) bool {
	inverse := negInverse64(d)
	var carried uint64
	for _, word := range x {
		low, carry := bits.Add64(word, carried, 0)
		upper, _ := bits.Mul64(low*inverse, d)
		carried = upper + carry + Nonzero(low)
	}
	return Nonzero(carried)&Nonzero(carried^d) == 0
}
