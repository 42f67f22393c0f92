package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

var avx2 = &instructionSet{
	name:       "AVX2",
	lanes:      4,
	register:   YMM,
	move:       VMOVDQU,
	and:        VPAND,
	xor:        VPXOR,
	arithmetic: wholeProducts{},
}

// wholeProducts adds a product to one accumulator. Limbs are short enough for
// that, by how much depends on their number, so their length is an argument.
type wholeProducts struct{}

func (wholeProducts) tileSums() int { return tileSums }

func (wholeProducts) addRow(acc []VecVirtual, limb VecVirtual, row []VecVirtual) {
	for j, r := range row {
		addProduct(acc[j], limb, r)
	}
}

func addProduct(acc, x VecVirtual, y Op) {
	product := YMM()
	VPMULUDQ(y, x, product)
	VPADDQ(product, acc, acc)
}

func (w wholeProducts) cancel(acc []VecVirtual, n Register, k constants) VecVirtual {
	digit := YMM()
	VPMULUDQ(k.negInverse, acc[0], digit)
	VPAND(k.mask, digit, digit)
	for j := range blockVectors {
		addProduct(acc[j], digit, avx2.vector(n, j))
	}
	w.carry(acc[0], acc[0], k)
	VPADDQ(acc[0], acc[1], acc[1])
	return digit
}

func (wholeProducts) carry(x, z VecVirtual, k constants) { VPSRLVQ(k.limbBits, x, z) }

// place leaves the vector in memory, since a tile leaves no register free.
func (wholeProducts) place(home Mem) Op { return home }

func (wholeProducts) takeIfEqual(found []VecVirtual, entry Register, a, b VecVirtual) {
	wanted := YMM()
	VPCMPEQQ(a, b, wanted)
	for i, f := range found {
		v := YMM()
		VPAND(avx2.vector(entry, i), wanted, v)
		VPOR(v, f, f)
	}
}

func (wholeProducts) laneLoader(lane int) func(Mem, VecVirtual) {
	return func(from Mem, v VecVirtual) { VPBLENDD(U8(3<<(2*lane)), from, v, v) }
}
