package nat

import "math/bits"

// Less returns 1 if x < y, and otherwise 0. They are equally long.
func Less(x, y []uint64) (borrow uint64) {
	for i, word := range x {
		_, borrow = bits.Sub64(word, y[i], borrow)
	}
	return borrow
}
