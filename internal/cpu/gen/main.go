// Gen writes the assembly of the package that -pkg names. It is a module of its
// own, so that avo is no dependency of the library.
package main

//nolint:revive // with dot imports the generator reads as assembly
import (
	"flag"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

var routines = map[string][]func(){
	"simd":  {coarse(ifma), coarse(avx2), fine(ifma, fineIFMA{}), fine(avx2, fineAVX2{})},
	"nat":   {addMulWords, mulBlocks, sqrBlocks, divideByRBlocks},
	"batch": {reverseAVX2},
}

func main() {
	flag.Parse() // the flags are avo's
	ConstraintExpr("amd64,!purego")
	for _, emit := range routines[flag.Lookup("pkg").Value.String()] {
		emit()
	}
	Generate()
}

func function(name, signature string, doc ...string) {
	TEXT(name, NOSPLIT, "func"+signature)
	Pragma("noescape")
	Doc(doc...)
}

func leave() {
	VZEROUPPER()
	RET()
}

func argument(name string) Register { return Load(Param(name), GP64()) }

func duplicate(r Register) Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// scaled returns r·factor in a new register.
func scaled(r Register, factor int) Register {
	c := GP64()
	IMUL3Q(U32(factor), r, c)
	return c
}

// sum returns a + b in a new register.
func sum(a, b Register) Register {
	c := GP64()
	LEAQ(Mem{Base: a, Index: b, Scale: 1}, c)
	return c
}

// while emits a loop that runs body as long as a < b.
func while(name string, a, b Op, body func()) {
	CMPQ(a, b)
	JGE(LabelRef(name + "_done"))
	Label(name)
	body()
	CMPQ(a, b)
	JLT(LabelRef(name))
	Label(name + "_done")
}

// span returns the first i ≥ 0 with column - i ≤ limit, and that column - i.
func span(column, limit Register) (i, rest Register) {
	rest = duplicate(column)
	CMPQ(rest, limit)
	CMOVQGT(limit, rest)
	i = duplicate(column)
	SUBQ(rest, i)
	return i, rest
}
