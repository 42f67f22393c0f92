package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These routines need ADX and BMI2, and package nat describes them.
//
// A product of words is summed four rows at a time. A window of registers slides
// along the rows, so that four products cost one load and one store of the sum.
const (
	rows      = 4
	rowsBytes = 8 * rows
)

// A window holds consecutive words of a sum, the lowest first.
type window []Register

func word(p Register, i int) Mem { return Mem{Base: p, Disp: 8 * i} }

func zeroWord() GPVirtual {
	r := GP64()
	XORQ(r, r) // clears both flags too
	return r
}

// slide adds RDX times the words at b, and the word in `sum` unless that is nil.
// The lowest word leaves for `sum`, and a new top word has room for both carries.
func (w window) slide(b Register, sum Op) window {
	nothing, top := zeroWord(), w[0]
	for i := range w {
		low, high := GP64(), GP64()
		MULXQ(word(b, i), low, high)
		ADCXQ(low, w[i])
		if i == 0 && sum != nil {
			ADOXQ(sum, w[0])
			MOVQ(w[0], sum)
		}
		if i+1 < len(w) {
			ADOXQ(high, w[i+1])
		} else {
			MOVQ(high, top)
		}
	}
	ADCXQ(nothing, top)
	ADOXQ(nothing, top)
	return append(w[1:], top)
}

// sweep adds the words from x up to end, times the four at b, to the sum at t.
// It leaves t at the words for which the window stands.
func (w window) sweep(t, x, end, b Register) {
	while("sweep", x, end, func() {
		for j := range rows {
			MOVQ(word(x, j), RDX)
			w = w.slide(b, word(t, j))
		}
		ADDQ(U8(rowsBytes), x)
		ADDQ(U8(rowsBytes), t)
	})
}

func (w window) store(t Register) {
	for i, r := range w {
		MOVQ(r, word(t, i))
	}
}

// endOf returns the address after a number of `words` words.
func endOf(x Register) Register { return sum(x, scaled(argument("words"), 8)) }

// chain emits a loop over the blocks of a number. The carry flag starts clear and
// passes from block to block, if body steps its pointers with LEAQ. Each block
// finds the overflow flag clear.
func chain(body func()) {
	blocks := argument("words")
	SHRQ(U8(bits.TrailingZeros(rows)), blocks)
	zeroWord()
	Label("chain")
	body()
	DECQ(blocks)
	JNZ(LabelRef("chain"))
}

func mulBlocks() {
	function("mulBlocks", "(z, x, y *uint, words int)")
	z, y, end := argument("z"), argument("y"), endOf(argument("x"))
	while("rows", y, endOf(y), func() {
		w, t := window{zeroWord(), zeroWord(), zeroWord(), zeroWord()}, duplicate(z)
		w.sweep(t, argument("x"), end, y)
		w.store(t)
		ADDQ(U8(rowsBytes), y)
		ADDQ(U8(rowsBytes), z)
	})
	RET()
}

func sqrBlocks() {
	function("sqrBlocks", "(z, x *uint, words int)")
	z, x := argument("z"), argument("x")
	end := endOf(x)
	// Sum each product of two different words once.
	while("rows", x, end, func() {
		var w window
		for j := 1; j < rows; j++ {
			MOVQ(word(x, j), RDX)
			w = append(w, zeroWord()).slide(x, word(z, j))
		}
		w = append(w, zeroWord())
		t, rest := GP64(), GP64()
		LEAQ(word(z, rows), t)
		LEAQ(word(x, rows), rest)
		w.sweep(t, rest, end, x)
		w.store(t)
		ADDQ(U8(rowsBytes), x)
		ADDQ(U8(2*rowsBytes), z)
	})

	// Double that in one chain of carries, and add the squares in the other.
	z, x = argument("z"), argument("x")
	overflow := zeroWord()
	chain(func() {
		for j := range rows {
			square := []Register{GP64(), GP64()}
			MOVQ(word(x, j), RDX)
			MULXQ(RDX, square[0], square[1])
			if j == 0 {
				// No square ends in a word of ones, so this does not carry.
				LEAQ(Mem{Base: square[0], Index: overflow, Scale: 1}, square[0])
			}
			for half, part := range square {
				t := GP64()
				MOVQ(word(z, 2*j+half), t)
				ADCXQ(t, t)
				ADOXQ(part, t)
				MOVQ(t, word(z, 2*j+half))
			}
		}
		SETOS(overflow.As8())
		LEAQ(word(x, rows), x)
		LEAQ(word(z, 2*rows), z)
	})
	RET()
}

func divideByRBlocks() {
	function("divideByRBlocks", "(z, t, n *uint, negInverse uint, words int)")
	q, end, carry := argument("t"), endOf(argument("n")), zeroWord()
	while("rows", q, endOf(q), func() {
		w, n := make(window, rows), argument("n")
		for i := range w {
			w[i] = GP64()
			MOVQ(word(q, i), w[i])
		}
		// Each word of q takes the place of the word of t that it clears.
		for i := range rows {
			Load(Param("negInverse"), RDX)
			IMULQ(w[0], RDX)
			MOVQ(RDX, word(q, i))
			w = w.slide(n, nil)
		}
		t := GP64()
		LEAQ(word(q, rows), t)
		ADDQ(U8(rowsBytes), n)
		w.sweep(t, n, end, q)
		NEGQ(carry)
		for i, r := range w {
			ADCQ(word(t, i), r)
		}
		SBBQ(carry, carry)
		w.store(t)
		ADDQ(U8(rowsBytes), q)
	})

	// Subtract n times the carry. MULX masks it, since AND would change the flags.
	z, n := argument("z"), argument("n")
	MOVQ(carry, RDX)
	NEGQ(RDX)
	chain(func() {
		for j := range rows {
			t, taken := GP64(), GP64()
			MULXQ(word(n, j), taken, t)
			MOVQ(word(q, j), t)
			SBBQ(taken, t)
			MOVQ(t, word(z, j))
		}
		for _, p := range []Register{z, q, n} {
			LEAQ(word(p, rows), p)
		}
	})
	RET()
}
