package gpu

import (
	"context"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// twoBlockWork gives each item of a ModExp group two blocks, as [mult.Kernel.TwoBlocks] describes.
// The first half of a chunk's powers have the exponents' bits from `cut` on, and the second half the rest.
func twoBlockWork(k *mult.Loaded, g *batch.Group, cut int) ladderWork {
	problem := mult.ProblemOf(g)
	powers := k.Multiplier(problem)
	problem.Op = batch.ModMul
	products := k.Multiplier(problem)

	return ladderWork{powers, func(l *card.Layout, widest int) card.Chunk {
		n := len(l.Items)
		c := &twoBlockChunk{group: g.Subset(l.Items), cut: cut}
		c.halves = mult.Operands{
			Count: 2 * n,
			X:     mult.Input(l, 2*n, k.Width(), false),
			Y:     mult.Input(l, 2*n, k.ExponentWidth(g.Shape), false),
			M:     mult.Input(l, 2*n, k.Width(), false),
			Z:     mult.Scratch(l, 2*n, k.Width()),
		}
		c.results = mult.Output(l, n, k.Width())
		c.powers = powers.Place(l, c.halves, widest)
		c.products = products.Place(l, mult.Operands{Count: n, Z: c.results, X: c.halves.Z, Y: c.halves.Z.After(n), M: c.halves.M}, widest)
		return c
	}}
}

type twoBlockChunk struct {
	group            *batch.Group
	cut              int
	halves           mult.Operands
	results          mult.Column
	powers, products mult.Ladder
}

func (c *twoBlockChunk) Pack(context.Context) error {
	access, o, n := c.group.Access(), c.halves, c.group.Count
	for k := range n {
		access.X(o.X.Number(k), k)
		access.M(o.M.Number(k), k)
		access.Y(o.Y.Number(k), k)
		copy(o.X.Number(n+k), o.X.Number(k))
		copy(o.M.Number(n+k), o.M.Number(k))
		moveLowBits(o.Y.Number(n+k), o.Y.Number(k), c.cut)
	}
	c.powers.Prepare()
	c.products.Prepare()
	return nil
}

// moveLowBits sets `low` to the bits of x below `cut`, and clears them in x.
func moveLowBits(low, x []big.Word, cut int) {
	whole := cut / bits.UintSize
	clear(low)
	copy(low, x[:whole])
	clear(x[:whole])
	low[whole] = x[whole] & (1<<(cut%bits.UintSize) - 1)
	x[whole] -= low[whole]
}

func (c *twoBlockChunk) Enqueue(q *card.Queue) {
	mult.Raise(q, c.powers)
	mult.Raise(q, c.products)
}

func (c *twoBlockChunk) Unpack() (declined []int) { return unpack(c.group, c.results, false) }
