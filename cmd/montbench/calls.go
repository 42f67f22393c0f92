package main

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
)

// The forms in which operands reach an engine.
const (
	formInts   = "ints"
	formPacked = "packed"
	formSecret = "secret"
)

func oracleFunc(o bigref.Oracle, op montgomery.Operation) bigref.Func {
	if op == montgomery.OpModMul {
		return o.ModMul
	}
	return o.ModExp
}

func (c *contender) onInts(ctx context.Context, op montgomery.Operation, x, y, m []*big.Int) ([]*big.Int, error) {
	switch {
	case c.engine == nil:
		return oracleFunc(c.library, op).Batch(ctx, x, y, m)
	case op == montgomery.OpModMul:
		return c.engine.ModMul(ctx, x, y, m)
	}
	return c.engine.ModExp(ctx, x, y, m)
}

func (c *contender) onPacked(ctx context.Context, op montgomery.Operation, dst, x, y, m montgomery.Packed) error {
	switch op {
	case montgomery.OpModMul:
		return c.engine.ModMulPacked(ctx, dst, x, y, m)
	case montgomery.OpModExpSecret:
		return c.engine.ModExpSecret(ctx, dst, x, y, m)
	}
	return c.engine.ModExpPacked(ctx, dst, x, y, m)
}

// pack returns the magnitudes of some numbers, at the width of the longest.
func pack(numbers []*big.Int) montgomery.Packed {
	width := 1
	for _, z := range numbers {
		width = max(width, (z.BitLen()+7)/8)
	}
	p := newPacked(len(numbers), width)
	for i, z := range numbers {
		z.FillBytes(p.At(i))
	}
	return p
}

func newPacked(count, width int) montgomery.Packed {
	return montgomery.Packed{Data: make([]byte, count*width), Width: width}
}

// number returns item i's number of an operand, which may be shared.
func number(p montgomery.Packed, i int) *big.Int { return new(big.Int).SetBytes(p.At(i % p.Len())) }
