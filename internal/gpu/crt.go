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
	count   int
	numbers mult.Column
	// powers has a number for each item modulo the first factor, then for each modulo the second, and so on.
	powers  mult.Column
	parts   []factorPart
	ladders []mult.Ladder
}

// factorPart has the operands that raise one factor's residues in place.
type factorPart struct {
	mult.Operands
	factor *batch.Factor
	reduce linearMap
}

// place adds the key and the scratch to a chunk, for a column that has a number for each item.
func (c *crt) place(l *card.Layout, numbers mult.Column, widest int) *crtChunk {
	n, k := len(l.Items), c.lead().Kernel()
	chunk := &crtChunk{count: n, numbers: numbers, powers: mult.Scratch(l, n*len(c.factors), k.Width())}
	var o mult.Operands
	for i, f := range c.factors {
		switch {
		case !k.SelfContained():
			o = inPlace(l, k, chunk.powers.After(i*n), f.Shape(n), true)
		case i == 0: // one launch has every factor, so each residue has a copy of its own
			o = inPlace(l, k, chunk.powers, c.factors.Shape(n), false)
		default:
			o.X, o.Y, o.M = o.X.After(n), o.Y.After(n), o.M.After(n)
		}
		chunk.parts = append(chunk.parts, factorPart{o, f, c.placeMap(l, &f.Reduce)})
		if i < len(c.multipliers) {
			chunk.ladders = append(chunk.ladders, c.multipliers[i].Place(l, o, widest))
		}
	}
	return chunk
}

// inPlace places the exponents and moduli that raise the residues of a shape where they lie.
func inPlace(l *card.Layout, k *mult.Loaded, residues mult.Column, s batch.Shape, shared bool) mult.Operands {
	return mult.Operands{
		Count: s.Count,
		Z:     residues,
		X:     residues,
		Y:     mult.Input(l, s.Count, k.ExponentWidth(s), shared),
		M:     mult.Input(l, s.Count, k.Width(), shared),
	}
}

// pack fills the staging with the key.
func (c *crtChunk) pack() {
	for _, p := range c.parts {
		p.factor.Modulus.Load(p.M.Number(0), 0)
		p.factor.Exponent.Load(p.Y.Number(0), 0)
		p.M.Repeat(c.count)
		p.Y.Repeat(c.count)
		p.reduce.pack()
	}
	for _, ladder := range c.ladders {
		ladder.Prepare()
	}
}

// raise finds the powers. Several ladders run side by side, since each alone may not fill the card.
func (c *crtChunk) raise(q *card.Queue) {
	for _, p := range c.parts {
		p.reduce.apply(q, c.count, p.X, c.numbers, 1)
	}
	if len(c.ladders) == 1 {
		mult.Raise(q, c.ladders[0])
		return
	}
	q.Fork(len(c.ladders), func(i int, side *card.Queue) { mult.Raise(side, c.ladders[i]) })
}

// recombine sets z to a map of each item's powers.
func (c *crtChunk) recombine(q *card.Queue, z mult.Column, m linearMap) {
	m.apply(q, c.count, z, c.powers, len(c.parts))
}
