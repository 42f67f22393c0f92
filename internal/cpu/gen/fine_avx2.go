package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// AVX2's fine product is scanned by columns of tiles, as the coarse one is. A tile is the product
// of two blocks of five vectors, and takes 100 multiplications for 40 loads. y is moved by loading it
// from a lower address. That never reaches its top three limbs in full, so a whole product needs them to be zero.
//
// The columns' sums go to memory whole, and a pass of its own carries them. It leaves a limb at
// most 2^(64-2b) above the largest of b bits. Exact limbs would take twice as many instructions.
//
// Package simd chooses limbs for which no sum overflows.
type fineAVX2 struct{}

const (
	// tileSums is how many vectors the product of two blocks reaches.
	tileSums = 2*blockVectors - 1
	// The last `overlap` of them are the next column's first.
	overlap = tileSums - blockVectors
)

// A term is one multiplication of a tile: limb s of x's vector i, times y's vector k moved up by s lanes.
type term struct{ i, s, k int }

func (t term) limb(x Register) VecVirtual {
	v := YMM()
	VPBROADCASTQ(avx2.vector(x, t.i).Offset(8*t.s), v)
	return v
}

func (t term) moved(y Register) Mem { return avx2.vector(y, t.k).Offset(-8 * t.s) }

// sum returns which of its column's sums the term belongs to.
func (t term) sum() int { return t.i + t.k }

// gap returns by how many limbs the factor in lane 0 lies above the other, if y's block lies so many above x's.
func (t term) gap(blocks int) int { return avx2.lanes*(blockVectors*blocks+t.k-t.i) - 2*t.s }

func everyTerm(term) bool { return true }

// terms returns those that are wanted, by s and then by i.
func terms(wanted func(term) bool) (all []term) {
	for s := range avx2.lanes {
		for i := range blockVectors {
			for k := range blockVectors {
				if wanted(term{i, s, k}) {
					all = append(all, term{i, s, k})
				}
			}
		}
	}
	return all
}

// tileColumn holds a column's sums. Its tiles pair the blocks of x from a upwards with those of y from b downwards.
type tileColumn struct {
	sums []VecVirtual
	a, b Register
}

// newTileColumn begins the column at an offset in bytes. Its first sums start from those at z, and the others from zero.
func newTileColumn(at, z, x, y Register, kept int) tileColumn {
	low, high := span(at, lastBlock())
	sums := append(avx2.loadedRow(sum(z, at), kept), avx2.zeros(tileSums-kept)...)
	return tileColumn{sums: sums, a: sum(x, low), b: sum(y, high)}
}

// fineSize returns the length of a number in bytes, and lastBlock the offset of its top block.
func fineSize() Register { return scaled(argument("vectors"), avx2.vectorBytes()) }

func lastBlock() Register {
	last := fineSize()
	SUBQ(U32(avx2.blockBytes()), last)
	return last
}

// tile adds some terms of the blocks at a and b. It loads each factor once.
func (c tileColumn) tile(wanted func(term) bool) {
	var limb VecVirtual
	moved, before := map[Mem]VecVirtual{}, term{s: -1}
	for _, t := range terms(wanted) {
		if t.s != before.s || t.i != before.i {
			limb = t.limb(c.a)
		}
		from := t.moved(c.b)
		if moved[from] == nil {
			moved[from] = avx2.loaded(from)
		}
		addProduct(c.sums[t.sum()], limb, moved[from])
		before = t
	}
}

// tiles adds tiles, stepping a up and b down, while a is below end.
func (c tileColumn) tiles(name string, end Register, wanted func(term) bool) {
	while(name, c.a, end, func() {
		c.tile(wanted)
		ADDQ(U32(avx2.blockBytes()), c.a)
		SUBQ(U32(avx2.blockBytes()), c.b)
	})
}

// storeSums stores vectors at z + at, and moves `at` to the next column.
func storeSums(sums []VecVirtual, z, at Register) {
	to := sum(z, at)
	for i, v := range sums {
		VMOVDQU(v, avx2.vector(to, i))
	}
	ADDQ(U32(avx2.blockBytes()), at)
}

// addColumn adds some terms of a column of the arguments x·y to z, and stores so many of its sums.
func addColumn(name string, at, z Register, kept, stored int, wanted func(term) bool) {
	x, y := argument("x"), argument("y")
	c := newTileColumn(at, z, x, y, kept)
	// The last block of x is the first of y.
	end := sum(x, c.b)
	SUBQ(y, end)
	INCQ(end)
	c.tiles(name, end, wanted)
	storeSums(c.sums[:stored], z, at)
}

// firstColumn clears what the lowest column of z takes from the one before, and returns its offset.
func firstColumn(z Register) Register {
	nothing := avx2.zero()
	for i := range overlap {
		VMOVDQU(nothing, avx2.vector(z, i))
	}
	return zeroWord()
}

// endOfColumns returns the offset after the top column of a whole product.
func endOfColumns() Register { return sum(fineSize(), lastBlock()) }

// wholeProduct emits a loop over all the columns of t. It carries only the lower half, whose limbs are to be factors.
func wholeProduct(column func(at, t Register)) {
	t := argument("t")
	at := firstColumn(t)
	while("column", at, endOfColumns(), func() { column(at, t) })
	VMOVDQU(avx2.zero(), avx2.vector(sum(t, at), overlap))

	c := newCarrier()
	c.run(t, t)
	upper, out := avx2.vector(sum(t, fineSize()), 0), c.carriedOut()
	VPADDQ(upper, out, out)
	VMOVDQU(out, upper)
}

func (fineAVX2) mul() {
	wholeProduct(func(at, t Register) { addColumn("tile", at, t, overlap, tileSums, everyTerm) })
}

// sqr takes the products of limbs u < v and doubles them. Only where a column's blocks meet are there others.
func (fineAVX2) sqr() {
	wholeProduct(func(at, t Register) {
		x := argument("x")
		c := newTileColumn(at, t, x, x, 0)
		end := duplicate(at)
		SHRQ(U8(1), end)
		SUBQ(U32(avx2.blockBytes()/2), end)
		c.tiles("tile", sum(x, end), everyTerm)
		CMPQ(c.a, c.b)
		JEQ(LabelRef("same"))
		c.endSquare(1)
		JMP(LabelRef("squared"))
		Label("same")
		c.endSquare(0)

		Label("squared")
		before := sum(t, at)
		for i, v := range c.sums[:overlap] {
			VPADDQ(avx2.vector(before, i), v, v)
		}
		storeSums(c.sums, t, at)
	})
}

// endSquare adds the tile whose blocks lie so many apart, and doubles the column.
func (c tileColumn) endSquare(blocks int) {
	c.tile(func(t term) bool { return t.gap(blocks) > 0 })
	for _, v := range c.sums {
		VPADDQ(v, v, v)
	}
	// A term with a gap of 0 or -2 has a limb's square in one lane.
	for _, t := range terms(func(t term) bool { return t.gap(blocks) == 0 || t.gap(blocks) == -2 }) {
		limb := t.limb(c.a)
		VPSLLVQ(weights().Offset(8*(t.gap(blocks)+2)), limb, limb)
		addProduct(c.sums[t.sum()], limb, t.moved(c.b))
	}
}

// weights has a shift for each gap from -2 on. It drops a product below the diagonal, keeps one on it, and doubles one above.
var weights = sync.OnceValue(func() Mem {
	table := GLOBL("weights", RODATA|NOPTR)
	for i, shift := range []uint64{64, 64, 0, 1, 1, 1} {
		DATA(8*i, U64(shift))
	}
	return table
})

func (fineAVX2) low() {
	z := argument("z")
	at := firstColumn(z)
	while("column", at, lastBlock(), func() { addColumn("tile", at, z, overlap, tileSums, everyTerm) })
	addColumn("top", at, z, overlap, blockVectors, func(t term) bool { return t.sum() < blockVectors })
	newCarrier().run(z, z)
}

func (fineAVX2) high() {
	t, at := argument("t"), lastBlock()
	addColumn("below", at, t, tileSums, tileSums, func(t term) bool { return t.sum() >= blockVectors-1 })
	while("column", at, endOfColumns(), func() { addColumn("tile", at, t, tileSums, tileSums, everyTerm) })

	// Of the lower half, only the top vector has been summed. The rest would carry less than 2^b into the
	// top limb beyond what the limb below it does, and make it a multiple of 2^b. Rounding up does the same.
	c, upper, below := newCarrier(), sum(t, fineSize()), YMM()
	VPADDQ(avx2.vector(upper, -1), c.mask, below)
	c.carry(below)
	c.run(argument("z"), upper)
}

// A carrier takes sums to limbs in two steps. In each, a lane hands what it has above a limb to the next.
type carrier struct {
	limbBits, mask VecVirtual
	// Lane 0 of these has what each step hands to the next vector.
	handed []VecVirtual
}

func newCarrier() carrier {
	c := carrier{limbBits: YMM(), mask: avx2.splat(1), handed: avx2.zeros(2)}
	VMOVQ(argument("limbBits"), c.limbBits.AsX())
	VPBROADCASTQ(c.limbBits.AsX(), c.limbBits)
	radix := YMM()
	VPSLLVQ(c.limbBits, c.mask, radix)
	VPSUBQ(c.mask, radix, c.mask)
	return c
}

const (
	rotateUp   = U8(0b10_01_00_11)
	lowestLane = U8(0b11)
)

// carry takes the next vector of a number.
func (c carrier) carry(v VecVirtual) {
	for _, handed := range c.handed {
		above, taken := YMM(), YMM()
		VPSRLVQ(c.limbBits, v, above)
		VPAND(c.mask, v, v)
		VPERMQ(rotateUp, above, above)
		VPBLENDD(lowestLane, handed, above, taken)
		VMOVDQA(above, handed)
		VPADDQ(taken, v, v)
	}
}

// run sets z to the limbs of a number's sums.
func (c carrier) run(z, sums Register) {
	at := zeroWord()
	while("carry", at, fineSize(), func() {
		v := avx2.loaded(Mem{Base: sums, Index: at, Scale: 1})
		c.carry(v)
		VMOVDQU(v, Mem{Base: z, Index: at, Scale: 1})
		ADDQ(U8(avx2.vectorBytes()), at)
	})
}

// carriedOut returns a vector of what the last one has handed on.
func (c carrier) carriedOut() VecVirtual {
	out := YMM()
	VPADDQ(c.handed[0], c.handed[1], out)
	VPBLENDD(lowestLane, out, avx2.zero(), out)
	return out
}
