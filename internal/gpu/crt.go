package gpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// crt is the part of a private operation that RSA and other schemes share. It reduces numbers that
// are on the card modulo each of a key's secret factors, and raises the residues to their secret
// exponents. A scheme goes on from those powers, most often by recombining them with a [linearMap].
type crt struct {
	crtKernels
	factors batch.Factors
	// multipliers has one for each factor, or one for all if the kernel is self-contained.
	multipliers []mult.Multiplier
}

// newCRT returns the part for a kernel that was chosen for the factors' shape.
func newCRT(ctx context.Context, k *mult.Loaded, factors batch.Factors) (*crt, error) {
	loaded, err := readyCRT(ctx, k.Card)
	if err != nil {
		return nil, err
	}
	c := &crt{crtKernels: loaded, factors: factors}
	if k.SelfContained() {
		c.multipliers = []mult.Multiplier{k.Multiplier(mult.Problem{Shape: factors.Shape(1)})}
		return c, nil
	}
	for _, f := range factors {
		problem := mult.Problem{Shape: f.Shape(1), MinModBits: f.MinBits(), Modulus: f.Modulus, Root: f.Root, Systems: &f.Systems}
		c.multipliers = append(c.multipliers, k.Multiplier(problem))
	}
	return c, nil
}

// lead returns the multiplier whose waves a chunk should fill.
func (c *crt) lead() mult.Multiplier { return c.multipliers[0] }

// crtChunk is the CRT's part of a chunk.
type crtChunk struct {
	*crt
	count   int
	numbers mult.Column
	// powers has a number for each item modulo the first factor, then for each modulo the second, and so on.
	powers mult.Column
	// key has an exponent and a modulus for each factor. If one ladder has every factor, `copies` has them for each power.
	key, copies keyColumns
	reductions  []linearMap
	ladders     []mult.Ladder
}

type keyColumns struct{ exponents, moduli mult.Column }

// place adds the key and the scratch to a chunk, for a column that has a number for each item.
func (c *crt) place(l *card.Layout, numbers mult.Column, widest int) *crtChunk {
	n, k := len(l.Items), c.lead().Kernel()
	all, exponentWidth := n*len(c.factors), k.ExponentWidth(c.factors.Shape(n))
	chunk := &crtChunk{crt: c, count: n, numbers: numbers, powers: mult.Scratch(l, all, k.Width())}
	chunk.key = keyColumns{mult.Input(l, len(c.factors), exponentWidth, false), mult.Input(l, len(c.factors), k.Width(), false)}
	chunk.copies = chunk.key
	if k.SelfContained() && n > 1 {
		chunk.copies = keyColumns{mult.Scratch(l, all, exponentWidth), mult.Scratch(l, all, k.Width())}
	}
	for _, f := range c.factors {
		chunk.reductions = append(chunk.reductions, c.placeMap(l, &f.Reduce))
	}
	for i, m := range c.multipliers {
		residues := chunk.powers.After(i * n)
		o := mult.Operands{Count: all, Z: residues, X: residues, Y: chunk.copies.exponents, M: chunk.copies.moduli}
		if !k.SelfContained() {
			o.Count, o.Y, o.M = n, o.Y.Only(i), o.M.Only(i)
		}
		chunk.ladders = append(chunk.ladders, m.Place(l, o, widest))
	}
	return chunk
}

// pack fills the staging with the key.
func (c *crtChunk) pack() {
	for i, f := range c.factors {
		f.Modulus.Load(c.key.moduli.Number(i), 0)
		f.Exponent.Load(c.key.exponents.Number(i), 0)
		c.reductions[i].pack()
	}
	for _, ladder := range c.ladders {
		ladder.Prepare()
	}
}

// raise finds the powers. Several ladders run side by side, since each alone may not fill the card.
func (c *crtChunk) raise(q *card.Queue) {
	for i, reduction := range c.reductions {
		reduction.apply(q, c.count, c.powers.After(i*c.count), c.numbers, 1)
	}
	if c.copies != c.key {
		c.copyKey(q, c.copies, c.key, len(c.factors), c.count)
	}
	if len(c.ladders) == 1 {
		mult.Raise(q, c.ladders[0])
		return
	}
	q.Fork(len(c.ladders), func(i int, side *card.Queue) { mult.Raise(side, c.ladders[i]) })
}

// recombine sets z to a map of each item's powers.
func (c *crtChunk) recombine(q *card.Queue, z mult.Column, m linearMap) {
	m.apply(q, c.count, z, c.powers, len(c.factors))
}
