//go:build !purego

package batch

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C ../cpu/gen . -out ../../batch/avx2_amd64.s -stubs ../../batch/avx2_amd64.go -pkg batch

// copyReversed copies numbers of `width` bytes, and reverses the bytes of each. It does
// nothing, and reports false, unless dst and src are equally long and it has a quick way.
// `large` says that dst is part of more than a core's cache could keep until it is read.
func copyReversed(dst, src []byte, width int, large bool) bool {
	if len(dst) != len(src) || len(src) == 0 || width%32 != 0 || !cpu.X86.HasAVX2 {
		return false
	}
	if large && uintptr(unsafe.Pointer(&dst[0]))%32 == 0 {
		reversePastCacheAVX2(&dst[0], &src[0], len(src), width)
	} else {
		reverseAVX2(&dst[0], &src[0], len(src), width)
	}
	return true
}
