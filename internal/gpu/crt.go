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
	factors     batch.Factors
	multipliers []mult.Multiplier
}

// newCRT returns the part for a kernel that was chosen for the factors' shape.
func newCRT(ctx context.Context, k *mult.Loaded, factors batch.Factors) (*crt, error) {
	loaded, err := readyCRT(ctx, k.Card)
	if err != nil {
		return nil, err
	}
	c := &crt{crtKernels: loaded, factors: factors}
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
	count   int
	numbers mult.Column
	// powers has a number for each item modulo the first factor, then for each modulo the second, and so on.
	powers mult.Column
	parts  []factorPart
}

// factorPart raises one factor's residues in place.
type factorPart struct {
	mult.Operands
	factor *batch.Factor
	reduce linearMap
	ladder mult.Ladder
}

// place adds the key and the scratch to a chunk, for a column that has a number for each item.
func (c *crt) place(l *card.Layout, numbers mult.Column, widest int) *crtChunk {
	n, k := len(l.Items), c.lead().Kernel()
	chunk := &crtChunk{count: n, numbers: numbers, powers: mult.Scratch(l, n*len(c.factors), k.Width())}
	for i, f := range c.factors {
		residues := chunk.powers.After(i * n)
		o := mult.Operands{
			Count: n,
			Z:     residues,
			X:     residues,
			Y:     mult.Input(l, n, k.ExponentWidth(f.Shape(n)), true),
			M:     mult.Input(l, n, k.Width(), true),
		}
		chunk.parts = append(chunk.parts, factorPart{o, f, c.placeMap(l, &f.Reduce), c.multipliers[i].Place(l, o, widest)})
	}
	return chunk
}

// pack fills the staging with the key.
func (c *crtChunk) pack() {
	for _, p := range c.parts {
		p.factor.Modulus.Load(p.M.Number(0), 0)
		p.factor.Exponent.Load(p.Y.Number(0), 0)
		p.reduce.pack()
		p.ladder.Prepare()
	}
}

// raise finds the powers. The factors run side by side, since each alone may not fill the card.
func (c *crtChunk) raise(q *card.Queue) {
	for _, p := range c.parts {
		p.reduce.apply(q, c.count, p.X, c.numbers, 1)
	}
	q.Fork(len(c.parts), func(i int, side *card.Queue) { mult.Raise(side, c.parts[i].ladder) })
}

// recombine sets z to a map of each item's powers.
func (c *crtChunk) recombine(q *card.Queue, z mult.Column, m linearMap) {
	m.apply(q, c.count, z, c.powers, len(c.parts))
}
