package soak

import (
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
)

// batchSize has the common sizes more than once, and 8192 bits rarely.
func (d *draw) batchSize() int {
	if d.oneIn(64) && d.limits.modulusBits >= 8192 {
		return 8192
	}
	return d.size(256, 512, 1024, 1024, 1536, 2048, 2048, 2048, 3072, 4096)
}

// moduli is the kind that a batch has.
type moduli int

const (
	ownModuli moduli = iota
	oneModulus
	evenModuli
	squareModulus
)

// modularBatch is the operands of a call on an engine. x and y are a period of hard ones, and m has as many or 1.
// The call's own first operands are a chain from x.
type modularBatch struct {
	chain
	count, size int
	x, y, m     []*big.Int
	packed      bool
}

// newBatch draws the moduli, the first operands and the form.
func (d *draw) newBatch(kind moduli, count, period, size int) *modularBatch {
	b := &modularBatch{count: count, size: size, packed: d.oneIn(2)}
	switch {
	case kind == oneModulus:
		b.m = []*big.Int{d.modulus(size)}
	case kind == squareModulus:
		root := d.modulus(size / 2)
		b.m = []*big.Int{root.Mul(root, root)}
	case kind == evenModuli:
		b.m = times(period, func(int) *big.Int {
			twos := d.upTo(size - 1)
			return new(big.Int).Lsh(d.numbers.Modulus(size-twos), uint(twos))
		})
	case d.oneIn(4):
		b.m = times(period, func(int) *big.Int { return d.modulus(min(size, d.batchSize())) })
	default:
		b.m = times(period, func(int) *big.Int { return d.modulus(size) })
	}
	b.chain = d.newChain(count, period, b.m...)
	b.x = times(period, func(i int) *big.Int { return d.numbers.Residue(b.modulus(i)) })
	if d.oneIn(8) && count <= d.limits.items {
		b.x[0] = d.numbers.Unreduced(b.m[0])
	}
	return b
}

// moduliPassed returns how many the engine is given.
func (b *modularBatch) moduliPassed() int {
	if len(b.m) == 1 {
		return 1
	}
	return b.count
}

// The two forms of an engine's method.
type (
	onInts   func(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error)
	onPacked func(ctx context.Context, dst, x, y, m montgomery.Packed) error
)

// call returns the call, whose results for all of the chain are those of want.
func (b *modularBatch) call(ints onInts, packed onPacked, want func() []*big.Int) call {
	first := b.operands(b.x)
	if b.packed {
		x, y, m := repeatPacked(first, b.count), repeatPacked(b.y, b.count), repeatPacked(b.m, b.moduliPassed())
		dst := zeros(b.count, m.Width)
		return b.checked(first, want, func(ctx context.Context) (results, error) { return results{packed: dst}, packed(ctx, dst, x, y, m) })
	}
	x, y, m := repeat(first, b.count), repeat(b.y, b.count), repeat(b.m, b.moduliPassed())
	return b.checked(first, want, func(ctx context.Context) (results, error) {
		z, err := ints(ctx, x, y, m)
		return results{ints: z}, err
	})
}

func (b *modularBatch) checked(x []*big.Int, want func() []*big.Int, run func(context.Context) (results, error)) call {
	shape := describe(b.count, b.size)
	if b.packed {
		shape += ", packed"
	}
	operands := func(i int) string {
		return fmt.Sprintf("x = %#x\ny = %#x\nm = %#x", x[i], b.y[i%len(b.y)], b.modulus(i))
	}
	return call{shape: shape, count: b.count, run: run, want: want, operands: operands}
}

// each returns the oracle's results for the period alone.
func (b *modularBatch) each(oracle bigref.Func) []*big.Int {
	return times(len(b.x), func(k int) *big.Int { return oracle(b.x[k], b.y[k], b.modulus(k)) })
}

// powers follows (x·g)^y = x^y·g^y.
func (b *modularBatch) powers() []*big.Int {
	return b.results(b.x, func(k int, x *big.Int) *big.Int { return b.oracle.ModExp(x, b.y[k], b.modulus(k)) })
}

// cheapBatch draws one whose items take so many multiplications. Its moduli are of a kind up to `last`.
func (d *draw) cheapBatch(last moduli, multiplications int) *modularBatch {
	size := d.batchSize()
	count := d.cheapCount(size, multiplications)
	b := d.newBatch(moduli(d.IntN(int(last)+1)), count, d.period(count, montgomery.Shape{ModulusBits: size}), size)
	b.y = times(len(b.x), func(i int) *big.Int { return d.numbers.Residue(b.modulus(i)) })
	if !b.packed {
		d.negateSome(b.x)
	}
	return b
}

func modMul(d *draw) call {
	e, b := d.engine.Arithmetic, d.cheapBatch(evenModuli, 1)
	return b.call(e.ModMul, e.ModMulPacked, func() []*big.Int { return b.operands(b.each(d.oracle.ModMul)) })
}

// powerBatch draws one of powers.
func (d *draw) powerBatch(op montgomery.Operation, kind moduli) *modularBatch {
	shape := montgomery.Shape{Operation: op, ModulusBits: d.batchSize(), OneModulus: kind == oneModulus}
	if kind == squareModulus {
		shape.ModulusBits = d.size(2048, 3072, 4096)
		shape.OneModulus = true
		shape.SquareModulus = true
	}
	shape = d.withExponent(shape, shape.ModulusBits)
	count := d.count(shape)
	period := d.period(count, shape)
	if d.cancelled && d.oneIn(4) {
		// This call is long enough to be cancelled in the middle of its work.
		shape.ExponentBits = d.limits.exponentBits
		count = min(count, 256)
		period = 1
	}
	b := d.newBatch(kind, count, period, shape.ModulusBits)
	b.y = d.exponents(period, shape.ExponentBits)
	return b
}

func modExp(kind moduli) func(*draw) call {
	return func(d *draw) call {
		e, b := d.engine.Arithmetic, d.powerBatch(montgomery.OpModExp, kind)
		return b.call(e.ModExp, e.ModExpPacked, b.powers)
	}
}

// negativeModExp has some items with no inverse, which must fail.
func negativeModExp(d *draw) call {
	b := d.powerBatch(montgomery.OpModExp, moduli(d.IntN(int(evenModuli)+1)))
	b.packed = false
	d.negateSome(b.x)
	d.negateSome(b.y[1:])
	b.y[0].Neg(b.y[0])
	return b.call(d.engine.Arithmetic.ModExp, nil, b.powers)
}

func modExpSecret(d *draw) call {
	b := d.powerBatch(montgomery.OpModExpSecret, moduli(d.IntN(int(oneModulus)+1)))
	b.packed = true
	c := b.call(nil, d.engine.Arithmetic.ModExpSecret, b.powers)
	c.operands = nil
	return c
}
