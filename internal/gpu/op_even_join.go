package gpu

import (
	"context"
	"encoding/binary"
	"math/big"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// joiner is the kernel of kernels/operations/even.cu, for a shape in which no modulus has more factors of two than `twos`.
type joiner struct {
	card   *card.Card
	kernel card.Function
	shape  batch.Shape
	twos   int
}

func readyJoin(ctx context.Context, c *card.Card) (card.Function, error) {
	load := func(l *card.Loader) card.Function { return l.Function(kernels.Even, "join") }
	return card.SetUp(ctx, c, kernels.Even, load, func(k card.Function) (bool, error) {
		test := newJoinTest(c, k)
		err := runOn(c, test, []int{0}, card.Public)
		return test.passed, err
	})
}

// cost predicts the time of n items, from the products that the kernel takes and the clocks of each.
func (j joiner) cost(n int) time.Duration {
	words := round.DivUp(j.twos, 32)
	products := float64(cost.JoinProducts)
	if j.shape.Op == batch.ModExp {
		products += cost.JoinSquarings.At(words) + cost.JoinSeries.At(words)/cost.JoinSpread.At(words)
	}
	return onSchedulers(j.card, n, products*cost.JoinProduct.At(words))
}

func (j joiner) place(l *card.Layout, o mult.Operands) *joinChunk {
	return &joinChunk{
		Operands: o,
		joiner:   j,
		k:        mult.Input(l, o.Count, 4, o.M.Shared),
		scratch:  l.Scratch(4 * o.Count * kernels.EvenSlots * round.DivUp(j.twos, 32)),
	}
}

// joinChunk is the join's part of a chunk. k has the exponent of each modulus's power of two.
type joinChunk struct {
	mult.Operands
	joiner
	k       mult.Column
	scratch card.Region
}

// takeOutTwos replaces the packed moduli by their odd parts, and reports whether all of those are 1.
func (c *joinChunk) takeOutTwos() (allOne bool) {
	var modulus, odd big.Int
	allOne = true
	exponents := c.k.Bytes()
	for i := range len(exponents) / 4 {
		number := c.M.Number(i)
		k := modulus.SetBits(number).TrailingZeroBits()
		clear(number[copy(number, odd.Rsh(&modulus, k).Bits()):])
		binary.LittleEndian.PutUint32(exponents[4*i:], uint32(k))
		allOne = allOne && odd.BitLen() == 1
	}
	return allOne
}

// enqueue takes Z from the results modulo the odd parts to the whole ones.
func (c *joinChunk) enqueue(q *card.Queue) {
	turn := schedulers * c.card.Multiprocessors
	q.Cut(round.DivUp(c.Count, turn), c.cost(turn), func(first, end int) {
		first, end = first*turn, min(end*turn, c.Count)
		q.Launch(c.kernel, c.kernel.Covering(warpLanes*(end-first)), c.cost(end-first),
			c.Z.Arg(), c.X.Arg(), c.Y.Arg(), c.M.Arg(), c.k.Arg(), c.scratch.Arg(),
			uint64(first), uint64(end), uint64(c.M.Width/4), uint64(c.Y.Width/4), uint64(round.DivUp(c.twos, 32)),
			card.Flag(c.X.Shared), card.Flag(c.Y.Shared), card.Flag(c.M.Shared), card.Flag(c.shape.Op == batch.ModExp))
	})
}

// joinTest is the self-test, as work of one item. Its power of two is longer than a warp has words.
type joinTest struct {
	joiner
	chunk   *joinChunk
	x, y, m *big.Int
	passed  bool
}

func newJoinTest(c *card.Card, k card.Function) *joinTest {
	const twos = 1100
	return &joinTest{
		joiner: joiner{c, k, batch.Shape{Op: batch.ModExp}, twos},
		x:      seededModulus(1280),
		y:      seededNumber(128, 1),
		m:      new(big.Int).Lsh(seededModulus(128), twos),
	}
}

func (t *joinTest) Fit(items []int, _ int) (*card.Layout, card.Chunk) {
	const width = 160
	l := &card.Layout{Items: items}
	t.chunk = t.place(l, mult.Operands{
		Count: 1,
		X:     mult.Input(l, 1, width, false),
		Y:     mult.Input(l, 1, width, false),
		M:     mult.Input(l, 1, width, false),
		Z:     mult.Column{Region: l.InputOutput(width), Width: width},
	})
	return l, t
}

func (t *joinTest) Pack(context.Context) error {
	c := t.chunk
	odd := new(big.Int).Rsh(t.m, uint(t.twos))
	for column, number := range map[mult.Column]*big.Int{c.X: t.x, c.Y: t.y, c.M: t.m, c.Z: new(big.Int).Exp(t.x, t.y, odd)} {
		clear(column.Bytes())
		copy(column.Number(0), number.Bits())
	}
	c.takeOutTwos()
	return nil
}

func (t *joinTest) Enqueue(q *card.Queue) { t.chunk.enqueue(q) }

func (t *joinTest) Unpack() []int {
	t.passed = new(big.Int).Exp(t.x, t.y, t.m).Cmp(new(big.Int).SetBits(t.chunk.Z.Number(0))) == 0
	return nil
}
