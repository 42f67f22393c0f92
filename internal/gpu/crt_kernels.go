package gpu

import (
	"context"
	"encoding/binary"
	"math/big"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/kernels"
)

// crtKernels are those of kernels/operations/crt.cu.
type crtKernels struct {
	combine, combineInBlock, repeat, confirm card.Function
	// few is the most items for which combineInBlock is the quicker.
	few int
}

func readyCRT(ctx context.Context, c *card.Card) (crtKernels, error) {
	load := func(l *card.Loader) crtKernels {
		return crtKernels{
			combine:        l.Function(kernels.CRT, "combine").WithoutShared(),
			combineInBlock: l.Function(kernels.CRT, "combineInBlock"),
			repeat:         l.Function(kernels.CRT, "repeat").WithoutShared(),
			confirm:        l.Function(kernels.CRT, "confirm").WithoutShared(),
			few:            8 * c.Multiprocessors,
		}
	}
	return card.SetUp(ctx, c, kernels.CRT, load, func(k crtKernels) (bool, error) {
		k.few = 1
		test := &crtTest{crtKernels: k}
		err := runOn(c, test, []int{0, 1, 2}, card.Public)
		return test.passed, err
	})
}

// crtPart is the [companion] for these kernels.
func crtPart(c *mult.Catalog, _ *mult.Kernel) ([]part, error) {
	setUp := func(ctx context.Context) error { return errorOf(readyCRT(ctx, c.Card)) }
	return []part{{card: c.Card, module: kernels.CRT, setUp: setUp}}, nil
}

// linearMap is a [nat.LinearMap] with a place in a chunk.
type linearMap struct {
	*nat.LinearMap
	words   card.Region
	kernels crtKernels
}

func (k crtKernels) placeMap(l *card.Layout, m *nat.LinearMap) linearMap {
	return linearMap{m, l.Input(8 * len(m.Words)), k}
}

func (m linearMap) pack() { packWords(m.words, m.Words) }

func packWords(to card.Region, words []uint64) {
	staging := to.Bytes()
	for i, word := range words {
		binary.LittleEndian.PutUint64(staging[8*i:], word)
	}
}

// apply sets z to the images of n items. Item i's input is the numbers i, n + i, 2n + i, ... of x: so many terms.
func (m linearMap) apply(q *card.Queue, n int, z, x mult.Column, terms int) {
	k, grid := m.kernels.combine, m.kernels.combine.Covering(n)
	if n <= m.kernels.few && m.Outputs <= kernels.CRTBlockWords {
		k = m.kernels.combineInBlock
		grid.Blocks = n
	}
	q.Launch(k, grid, 0,
		z.Arg(), x.Arg(), m.words.Arg(), uint64(n), uint64(m.Outputs), uint64(z.Width/8), uint64(x.Width/8),
		uint64(terms), uint64(m.Inputs/terms), uint64(n*x.Width/8))
}

// copyKey writes n copies of each factor's exponent and modulus.
func (k crtKernels) copyKey(q *card.Queue, copies, key keyColumns, factors, n int) {
	q.Launch(k.repeat, card.Grid{Blocks: factors * n, Threads: k.repeat.Threads}, 0,
		copies.exponents.Arg(), copies.moduli.Arg(), key.exponents.Arg(), key.moduli.Arg(),
		uint64(key.exponents.Width/8), uint64(key.moduli.Width/8), uint64(n))
}

// releaseIfEqual replaces each of n numbers of `got` by its result if it is the wanted one, and otherwise by all ones.
func (k crtKernels) releaseIfEqual(q *card.Queue, n int, got, wanted, results mult.Column) {
	q.Launch(k.confirm, k.confirm.Covering(n), 0, got.Arg(), wanted.Arg(), results.Arg(), uint64(n), uint64(got.Width/8))
}

// crtTest is the self-test, as work of one chunk. It makes three copies of a number, reduces them, the first in a block,
// and has the residues released: two for a number that is the wanted one, and the last for one that is a bit out.
type crtTest struct {
	crtKernels
	modulus, number          *big.Int
	reduce                   linearMap
	x, got, wanted, residues mult.Column
	originals                keyColumns
	passed                   bool
}

func (t *crtTest) Fit(items []int, _ int) (*card.Layout, card.Chunk) {
	const width = 32
	t.modulus, t.number = seededModulus(8*width), seededNumber(16*width, 1)
	reduce := nat.NewLinearMap(t.modulus, nat.Term{Weight: big.NewInt(1), Words: 2 * width / 8})
	l := &card.Layout{Items: items}
	t.reduce = t.placeMap(l, &reduce)
	t.originals = keyColumns{mult.Input(l, 1, 2*width, false), mult.Input(l, 1, width, false)}
	t.x = mult.Scratch(l, 3, 2*width)
	t.wanted = mult.Scratch(l, 3, width)
	t.got = mult.Column{Region: l.InputOutput(3 * width), Width: width}
	t.residues = mult.Scratch(l, 3, width)
	return l, t
}

func (t *crtTest) Pack(context.Context) error {
	t.reduce.pack()
	copy(t.originals.exponents.Number(0), t.number.Bits())
	copy(t.originals.moduli.Number(0), t.modulus.Bits())
	for i := range 3 {
		copy(t.got.Number(i), t.modulus.Bits())
	}
	got := t.got.Bytes()
	got[len(got)-1] ^= 0x80
	return nil
}

func (t *crtTest) Enqueue(q *card.Queue) {
	t.copyKey(q, keyColumns{t.x, t.wanted}, t.originals, 1, 3)
	t.reduce.apply(q, 1, t.residues, t.x, 1)
	t.reduce.apply(q, 2, t.residues.After(1), t.x.After(1), 1)
	t.releaseIfEqual(q, 3, t.got, t.wanted, t.residues)
}

func (t *crtTest) Unpack() []int {
	want := new(big.Int).Mod(t.number, t.modulus)
	released := func(i int) bool { return want.Cmp(new(big.Int).SetBits(t.got.Number(i))) == 0 }
	t.passed = released(0) && released(1) && allOnes(t.got.Number(2))
	return nil
}
