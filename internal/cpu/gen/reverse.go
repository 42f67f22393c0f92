package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// reverseAVX2 reads each number backwards, which hides the stream from the processor's own prefetching.
func reverseAVX2() {
	const step, readAhead, writeAhead = 32, 2048, 1024
	function("reverseAVX2", "(dst, src *byte, n, width int)",
		"reverseAVX2 copies n bytes, and reverses each run of `width`, which is a multiple of 32 and divides n.")
	order := GLOBL("descending", RODATA|NOPTR)
	DATA(0, U64(0x08090a0b0c0d0e0f))
	DATA(8, U64(0x0001020304050607))

	dst, src, width := argument("dst"), argument("src"), argument("width")
	end, shuffle := sum(src, argument("n")), YMM()
	VBROADCASTI128(order, shuffle)
	while("number", src, end, func() {
		left, v := duplicate(width), YMM()
		Label("step")
		PREFETCHT1(Mem{Base: src, Index: left, Scale: 1, Disp: readAhead})
		PREFETCHT0(Mem{Base: dst, Disp: writeAhead})
		VPERMQ(U8(0x4e), Mem{Base: src, Index: left, Scale: 1, Disp: -step}, v)
		VPSHUFB(shuffle, v, v)
		VMOVDQU(v, Mem{Base: dst})
		ADDQ(U8(step), dst)
		SUBQ(U8(step), left)
		JNZ(LabelRef("step"))
		ADDQ(width, src)
	})
	leave()
}
