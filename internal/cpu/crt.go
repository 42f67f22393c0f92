package cpu

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
)

// mapGrain is how many items a core splits, joins or compares at a time.
const mapGrain = 64

// runner computes a group.
type runner func(context.Context, *batch.Group) error

// inParts shows f a group's items so many at a time that their numbers, which are held as columns meanwhile, take little memory.
func (b *Backend) inParts(g *batch.Group, factors batch.Factors, strategy batch.Strategy, f func(part *batch.Group, run runner) error) error {
	// An item has an operand, residues and a result, none longer than the product of the factors.
	const atOnce, columns = 1 << 13, 3
	run := func(ctx context.Context, g *batch.Group) error { return b.Run(ctx, g, strategy) }
	for items := range slices.Chunk(g.Items, atOnce) {
		err := memory.Check(int64(len(items) * columns * len(factors) * factors.Shape(1).ModBits / 8))
		if err == nil {
			err = f(g.Subset(items), run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// raiseResidues is the part of a private operation that RSA and other schemes share. It reduces packed numbers
// modulo each factor, and raises the residues to the factor's exponent. The caller wipes those, also after an error.
func raiseResidues(ctx context.Context, factors batch.Factors, numbers batch.Column, run runner) (powers []batch.Column, err error) {
	for _, f := range factors {
		powers = append(powers, newColumn(numbers.Len(), f.Modulus.Width))
	}
	if err := split(ctx, factors, powers, numbers); err != nil {
		return powers, err
	}
	return powers, parallel.All(len(factors), func(i int) error { return run(ctx, factors[i].Group(powers[i])) })
}

func newColumn(count, width int) batch.Column {
	return batch.Column{Data: make([]byte, count*width), Width: width}
}

func wipe(columns ...batch.Column) {
	for _, c := range columns {
		clear(c.Data)
	}
}

func at(c batch.Column, i int) []byte { return c.Data[i*c.Width:][:c.Width] }

// split reduces each number modulo each factor.
func split(ctx context.Context, factors batch.Factors, residues []batch.Column, numbers batch.Column) error {
	inputs, scratch := nat.WordsFor(numbers.Width), 0
	for _, f := range factors {
		scratch = max(scratch, f.Reduce.ScratchWords())
	}
	return eachItem(ctx, numbers.Len(), inputs+scratch, func(i int, words []uint64) {
		nat.LoadWords(words[:inputs], at(numbers, i))
		for j, r := range residues {
			factors[j].Reduce.Apply(at(r, i), words[:inputs], words[inputs:])
		}
	})
}

// recombine sets each number to a map of its residues.
func recombine(ctx context.Context, m *nat.LinearMap, numbers batch.Column, residues []batch.Column) error {
	each := m.Inputs / len(residues)
	return eachItem(ctx, numbers.Len(), m.Inputs+m.ScratchWords(), func(i int, words []uint64) {
		for j, r := range residues {
			nat.LoadWords(words[j*each:][:each], at(r, i))
		}
		m.Apply(at(numbers, i), words[:m.Inputs], words[m.Inputs:])
	})
}

// eachItem runs step on all cores, and lends it so many words, which are then wiped.
func eachItem(ctx context.Context, count, room int, step func(i int, words []uint64)) error {
	return parallel.ForWorkers(ctx, count, mapGrain, func() func(lo, hi int) {
		words := make([]uint64, room)
		return func(lo, hi int) {
			defer clear(words)
			for i := lo; i < hi; i++ {
				step(i, words)
			}
		}
	})
}
