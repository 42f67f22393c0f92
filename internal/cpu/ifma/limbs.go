//go:build amd64 && !purego

package ifma

import (
	"math/big"
	"unsafe"

	"golang.org/x/sys/cpu"
)

const limbMask = 1<<limbBits - 1

// Available reports whether the machines can run.
func Available() bool { return cpu.X86.HasAVX512F && cpu.X86.HasAVX512IFMA }

type vector = [lanes]uint64

// newVectors returns n zero vectors, each in one cache line.
func newVectors(n int) []vector {
	words := make([]uint64, (n+1)*lanes)
	skip := -uintptr(unsafe.Pointer(&words[0])) / 8 % lanes
	return unsafe.Slice((*vector)(words[skip:]), n)
}

func flat(v []vector) []uint64 { return unsafe.Slice(&v[0][0], len(v)*lanes) }

// split cuts x into the limbs z[0], z[stride], ...
func split(z []uint64, stride int, x []big.Word) {
	var pending uint64
	var held uint // the bits in pending, fewer than 64
	for i := 0; i < len(z); i += stride {
		if held >= limbBits {
			z[i], pending, held = pending&limbMask, pending>>limbBits, held-limbBits
			continue
		}
		var w uint64
		if len(x) > 0 {
			w, x = uint64(x[0]), x[1:]
		}
		z[i], pending, held = (pending|w<<(held&63))&limbMask, w>>((limbBits-held)&63), held+64-limbBits
	}
}

// join is the inverse of split. The limbs must have more bits than z.
func join(z []big.Word, x []uint64, stride int) {
	var pending uint64
	var held uint // the bits in pending, fewer than 52
	at := 0
	for i := range z {
		if held < 64-limbBits {
			pending, held, at = pending|x[at]<<(held&63), held+limbBits, at+stride
		}
		z[i] = big.Word(pending | x[at]<<(held&63))
		pending, held, at = x[at]>>((64-held)&63), held+limbBits-64, at+stride
	}
}
