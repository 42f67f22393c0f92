package simd

import (
	"math/big"
	"unsafe"
)

// lineWords is the length of a cache line, and of the longest vector.
const lineWords = 8

// aligned returns n zero words that begin a cache line.
func aligned(n int) []uint64 {
	words := make([]uint64, n+lineWords)
	skip := -uintptr(unsafe.Pointer(&words[0])) / 8 % lineWords
	return words[skip:][:n]
}

// split cuts x into the limbs z[0], z[stride], ...
func split(z []uint64, stride int, limbBits uint, x []big.Word) {
	mask := uint64(1)<<limbBits - 1
	var pending uint64
	var held uint // the bits in pending, fewer than 64
	for i := 0; i < len(z); i += stride {
		if held >= limbBits {
			z[i] = pending & mask
			pending >>= limbBits & 63
			held -= limbBits
			continue
		}
		var w uint64
		if len(x) > 0 {
			w, x = uint64(x[0]), x[1:]
		}
		z[i] = (pending | w<<(held&63)) & mask
		pending = w >> ((limbBits - held) & 63)
		held += 64 - limbBits
	}
}

// join is the inverse of split. The limbs must have more bits than z.
func join(z []big.Word, x []uint64, stride int, limbBits uint) {
	var pending uint64
	var held uint // the bits in pending, fewer than a limb's
	at := 0
	for i := range z {
		for ; held+limbBits < 64; held += limbBits {
			pending |= x[at] << (held & 63)
			at += stride
		}
		z[i] = big.Word(pending | x[at]<<(held&63))
		pending = x[at] >> ((64 - held) & 63)
		held += limbBits - 64
		at += stride
	}
}
