package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// limbBits is the length of IFMA's limbs.
const limbBits = 52

var ifma = &instructionSet{
	name:       "IFMA",
	lanes:      8,
	register:   ZMM,
	move:       func(from, to Op) { VMOVDQU64(from, to) },
	and:        func(x, y, z Op) { VPANDQ(x, y, z) },
	xor:        func(x, y, z Op) { VPXORQ(x, y, z) },
	arithmetic: halfProducts{},
}

// halfProducts adds the low and the high half of a product to neighbouring accumulators.
type halfProducts struct{}

func (halfProducts) tileSums() int { return 2 * blockVectors }

func (halfProducts) addRow(acc []VecVirtual, limb VecVirtual, row []VecVirtual) {
	for j, r := range row {
		VPMADD52LUQ(limb, r, acc[j])
	}
	for j, r := range row {
		VPMADD52HUQ(limb, r, acc[j+1])
	}
}

func (halfProducts) cancel(acc []VecVirtual, n Register, k constants) VecVirtual {
	modulus := ifma.loadedRow(n, blockVectors)
	digit, carry := ifma.zero(), ZMM()
	VPMADD52LUQ(k.negInverse, acc[0], digit)
	// The low half of digit·n[0] would round acc[0] up to a multiple of 2^52.
	VPADDQ(k.mask, acc[0], carry)
	VPSRLQ(U8(limbBits), carry, carry)
	VPMADD52HUQ(digit, modulus[0], carry)
	for j := 1; j < blockVectors; j++ {
		VPMADD52LUQ(digit, modulus[j], acc[j])
	}
	VPADDQ(carry, acc[1], acc[1])
	for j := 1; j < blockVectors; j++ {
		VPMADD52HUQ(digit, modulus[j], acc[j+1])
	}
	return digit
}

func (halfProducts) carry(x, z VecVirtual, _ constants) { VPSRLQ(U8(limbBits), x, z) }

func (halfProducts) place(Mem) Op { return ZMM() }

func (halfProducts) takeIfEqual(found []VecVirtual, entry Register, a, b VecVirtual) {
	wanted := K()
	VPCMPEQQ(a, b, wanted)
	// The loads have no mask, which might let the processor skip them.
	for i, v := range ifma.loadedRow(entry, blockVectors) {
		VMOVDQA64(v, wanted, found[i])
	}
}

func (halfProducts) laneLoader(lane int) func(Mem, VecVirtual) {
	mask := opmask(1 << lane)
	return func(from Mem, v VecVirtual) { VMOVDQU64(from, mask, v) }
}

func opmask(bits uint8) OpmaskVirtual {
	r, k := GP32(), K()
	MOVL(U32(bits), r)
	KMOVW(r, k)
	return k
}
