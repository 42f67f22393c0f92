package paillier

import (
	"context"

	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
)

// Compress puts as many items in a ciphertext as their bound allows, which saves as much of the time and the
// bytes of exporting and decrypting them. The result has a's length, shape and encoding, and decrypts to the
// same values. All else but [Array.Marshal] and [Array.Mask] refuses it. If no two items fit together, it is a copy of a.
func (a *Array) Compress(ctx context.Context) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	c := a.key.compression(a.contents.Encoding)
	compressed, err := a.key.compute(ctx, a.contents, func(do *montgomery.Steps, z *montgomery.Vector) {
		v := a.vector
		if c.items() > 1 {
			v = shiftTogether(do, v, c.layers, c.layerBits)
			v = shiftTogether(do, v, c.blocks, c.blockBits)
		}
		do.Join(z, v)
	})
	if err != nil {
		return nil, err
	}
	compressed.shape = a.shape
	compressed.compressed = c.items() > 1
	return compressed, nil
}

// compression is how items share a plaintext. It is part of the byte form.
//
// Where slots have more headroom than their values need, a block has several layers: items that lie in each other's
// headroom. The blocks lie side by side. An item that is not packed has one slot, with no headroom.
type compression struct {
	layers, layerBits int
	blocks, blockBits int
	slotBits          int
}

func (k *PublicKey) compression(e Encoding) compression {
	c := compression{layerBits: fixed.SlotBits(e.Bound)}
	c.slotBits = max(e.SlotBits, c.layerBits)
	c.layers = c.slotBits / c.layerBits
	if k.parts(e) == 1 {
		c.blockBits = max(e.Slots, 1) * c.slotBits
		c.blocks = k.room() / c.blockBits
	}
	return c
}

func (c compression) items() int { return c.blocks * c.layers }

// slots returns the bit at which each value of a plaintext begins.
func (c compression) slots() (at []int) {
	for item := range c.items() {
		first := item/c.layers*c.blockBits + item%c.layers*c.layerBits
		for bit := 0; bit < c.blockBits; bit += c.slotBits {
			at = append(at, first+bit)
		}
	}
	return at
}

// shiftTogether returns a ciphertext for each `count` of x's in a row. It has the sum of their plaintexts, of which the
// i-th is shifted by i·bits. That takes Horner's rule. The last ciphertext may be made of fewer.
func shiftTogether(do *montgomery.Steps, x *montgomery.Vector, count, bits int) *montgomery.Vector {
	n := x.Len()
	if count == 1 || n == 0 {
		return x
	}
	padded, z, term := do.NewVector(), do.NewVector(), do.NewVector()
	do.Set(z, montgomery.Ints(one))
	do.Join(padded, x, z)
	gatherTerm := func(z *montgomery.Vector, i int) {
		gather(do, z, padded, round.DivUp(n, count), func(result int) int { return min(result*count+i, n) })
	}
	last := min(count, n) - 1
	gatherTerm(z, last)
	for i := last - 1; i >= 0; i-- {
		do.Exp(z, z, montgomery.Ints(powerOfTwo(bits)))
		gatherTerm(term, i)
		do.Mul(z, z, term)
	}
	return z
}
