package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// addMulWords keeps two carry chains going, one in the carry flag and one in the
// overflow flag. Both end in the high word of the last product, which has room.
func addMulWords() {
	function("addMulWords", "(z, x *uint, y uint, n int) (carry uint)")
	z, x, n := argument("z"), argument("x"), argument("n")
	Load(Param("y"), RDX)
	carry, nothing := GP64(), GP64()
	XORQ(carry, carry)
	for _, step := range []int{8, 4, 1} {
		name := fmt.Sprint("by", step)
		Label(name)
		CMPQ(n, U8(step))
		JLT(LabelRef(name + "_done"))
		XORQ(nothing, nothing) // clears both flags
		last := carry
		for i := range step {
			low, high := GP64(), GP64()
			MULXQ(Mem{Base: x, Disp: 8 * i}, low, high)
			ADCXQ(last, low)
			ADOXQ(Mem{Base: z, Disp: 8 * i}, low)
			MOVQ(low, Mem{Base: z, Disp: 8 * i})
			last = high
		}
		MOVQ(last, carry)
		ADCXQ(nothing, carry)
		ADOXQ(nothing, carry)
		ADDQ(U8(8*step), x)
		ADDQ(U8(8*step), z)
		SUBQ(U8(step), n)
		JMP(LabelRef(name))
		Label(name + "_done")
	}
	Store(carry, Return("carry"))
	RET()
}
