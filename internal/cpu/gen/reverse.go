package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// reverseAVX2 reads each number backwards, which hides the stream from the processor's own prefetching.
func reverseAVX2() {
	const signature = "(dst, src *byte, n, width int)"
	order := GLOBL("descending", RODATA|NOPTR)
	DATA(0, U64(0x08090a0b0c0d0e0f))
	DATA(8, U64(0x0001020304050607))

	function("reverseAVX2", signature,
		"reverseAVX2 copies n bytes, and reverses each run of `width`, which is a multiple of 32 and divides n.")
	reverse(order, func(v Op, to Mem) {
		const writeAhead = 1024
		PREFETCHT0(to.Offset(writeAhead))
		VMOVDQU(v, to)
	})
	leave()

	function("reversePastCacheAVX2", signature, "reversePastCacheAVX2 is reverseAVX2 with stores that skip the cache. dst is aligned to 32 bytes.")
	reverse(order, func(v Op, to Mem) { VMOVNTDQ(v, to) })
	SFENCE()
	leave()
}

func reverse(order Mem, store func(v Op, to Mem)) {
	const step, readAhead = 32, 2048
	dst, src, width := argument("dst"), argument("src"), argument("width")
	end, shuffle := sum(src, argument("n")), YMM()
	VBROADCASTI128(order, shuffle)
	while("number", src, end, func() {
		left, v := duplicate(width), YMM()
		Label("step")
		PREFETCHT1(Mem{Base: src, Index: left, Scale: 1, Disp: readAhead})
		VPERMQ(U8(0x4e), Mem{Base: src, Index: left, Scale: 1, Disp: -step}, v)
		VPSHUFB(shuffle, v, v)
		store(v, Mem{Base: dst})
		ADDQ(U8(step), dst)
		SUBQ(U8(step), left)
		JNZ(LabelRef("step"))
		ADDQ(width, src)
	})
}
