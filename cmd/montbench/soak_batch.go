package main

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
)

// soakSizes has the common sizes more than once. One batch in 64 has the rare size instead.
var soakSizes = []int{256, 512, 1024, 1024, 1536, 2048, 2048, 2048, 3072, 4096}

const soakRareSize, soakCountBits = 8192, 13

func soakExponents(modulusBits int) [4]int { return [...]int{17, 64, 256, modulusBits} }

// soakBatch repeats a few hard items many times over, so that an oracle on the
// CPU can vouch for every result of a batch that loads a GPU.
type soakBatch struct {
	op   montgomery.Operation
	form string
	bits int
	// count is the number of items. Item i is made of x, y and m at i modulo their
	// lengths, which are that of x, or 1.
	count   int
	x, y, m []*big.Int
	// cancelAfter is zero for a call that is left to finish.
	cancelAfter time.Duration

	results []*big.Int
	dst     montgomery.Packed
}

func (b *soakBatch) String() string {
	op := "ModExp"
	if b.op == montgomery.OpModMul {
		op = "ModMul"
	}
	return fmt.Sprintf("%s of %d items of up to %d bits, form %s", op, b.count, b.bits, b.form)
}

func drawShape(random *rand.Rand) montgomery.Shape {
	shape := montgomery.Shape{
		Operation:   []montgomery.Operation{montgomery.OpModExp, montgomery.OpModExp, montgomery.OpModMul, montgomery.OpModExpSecret}[random.IntN(4)],
		ModulusBits: soakSizes[random.IntN(len(soakSizes))], Count: 1 + random.IntN(1<<random.IntN(soakCountBits+1)), OneModulus: random.IntN(2) == 0,
	}
	if random.IntN(64) == 0 {
		shape.ModulusBits = soakRareSize
	}
	shape.ExponentBits = soakExponents(shape.ModulusBits)[random.IntN(4)]
	return shape
}

// peakShapes returns the shapes that need the most memory: the most items, at each size and length of exponent.
func peakShapes() (shapes []montgomery.Shape) {
	for _, bits := range append(slices.Compact(slices.Clone(soakSizes)), soakRareSize) {
		shapes = append(shapes, montgomery.Shape{Operation: montgomery.OpModMul, Count: 1 << soakCountBits, ModulusBits: bits})
		for _, exponent := range soakExponents(bits) {
			shapes = append(shapes, montgomery.Shape{Operation: montgomery.OpModExp, Count: 1 << soakCountBits, ModulusBits: bits, ExponentBits: exponent})
		}
	}
	return shapes
}

// shrink reduces a shape until c is predicted to do it quickly, and also returns that
// prediction. A peak shape is allowed more time, so that it stays larger than the random ones.
func shrink(shape montgomery.Shape, c *contender, peak bool) (montgomery.Shape, time.Duration, error) {
	for {
		plan, err := c.engine.Plan(shape)
		quick := 50 * time.Millisecond
		if plan.Backend == montgomery.CPU {
			quick = 2 * time.Millisecond
		}
		if peak {
			quick *= 4
		}
		switch {
		case err != nil || plan.Estimate <= quick || shape.Count == 1 && shape.ExponentBits <= 17:
			return shape, plan.Estimate, err
		case shape.Count > 1:
			shape.Count /= 2
		default:
			shape.ExponentBits /= 2
		}
	}
}

// drawBatch fills a shape with numbers. It may mix the sizes, and plan a cancellation, unless the shape is a peak.
func drawBatch(random *rand.Rand, numbers *bigref.Generator, shape montgomery.Shape, estimate time.Duration, peak bool) *soakBatch {
	b := &soakBatch{op: shape.Operation, form: []string{formInts, formPacked}[random.IntN(2)], bits: shape.ModulusBits, count: shape.Count}
	if b.op == montgomery.OpModExpSecret {
		b.form = formSecret
	}
	// The period is odd, so neighbours a warp or a block apart differ.
	distinct := min(b.count, 3+2*random.IntN(6))
	if !peak && random.IntN(8) == 0 {
		b.cancelAfter = 1 + time.Duration(random.Int64N(int64(2*estimate+time.Millisecond)))
		if b.op != montgomery.OpModMul && random.IntN(4) == 0 {
			// This call is sure to be cancelled in the middle of its work.
			shape.ExponentBits, distinct = 1<<15, 1
			b.count = min(b.count, 256)
		}
	}
	mixed := !peak && !shape.OneModulus && b.count > 1 && random.IntN(4) == 0
	for i := range distinct {
		if i == 0 || !shape.OneModulus {
			bits := b.bits
			other := soakSizes[random.IntN(len(soakSizes))]
			if mixed && i > 0 {
				bits = min(bits, other)
			}
			b.m = append(b.m, numbers.Modulus(bits-random.IntN(2)*random.IntN(70)))
		}
		m := b.m[len(b.m)-1]
		y := numbers.Hard(shape.ExponentBits)
		if b.op == montgomery.OpModMul {
			y = numbers.Residue(m)
		}
		b.x, b.y = append(b.x, numbers.Residue(m)), append(b.y, y)
	}
	return b
}

func (b *soakBatch) run(ctx context.Context, c *contender) (err error) {
	counts := [3]int{b.count, b.count, b.count}
	if len(b.m) == 1 {
		counts[2] = 1
	}
	var (
		ints   [3][]*big.Int
		packed [3]montgomery.Packed
	)
	for i, period := range [][]*big.Int{b.x, b.y, b.m} {
		times := (counts[i] + len(period) - 1) / len(period)
		if b.form == formInts {
			ints[i] = slices.Repeat(period, times)[:counts[i]]
		} else {
			packed[i] = pack(period)
			packed[i].Data = bytes.Repeat(packed[i].Data, times)[:counts[i]*packed[i].Width]
		}
	}
	if b.form == formInts {
		b.results, err = c.onInts(ctx, b.op, ints[0], ints[1], ints[2])
		return err
	}
	b.dst = newPacked(b.count, packed[2].Width)
	return c.onPacked(ctx, b.op, b.dst, packed[0], packed[1], packed[2])
}

func (b *soakBatch) hasResults() bool {
	return b.results != nil || bytes.Count(b.dst.Data, []byte{0}) != len(b.dst.Data)
}

func (b *soakBatch) wrongItems() (wrong []int) {
	oracle := oracleFunc(bigref.Best(), b.op)
	for first, x := range b.x {
		want := oracle(x, b.y[first], b.m[first%len(b.m)])
		right := func(i int) bool { return b.results[i] != nil && b.results[i].Cmp(want) == 0 }
		if b.form != formInts {
			slot := want.FillBytes(make([]byte, b.dst.Width))
			right = func(i int) bool { return bytes.Equal(b.dst.At(i), slot) }
		}
		for i := first; i < b.count; i += len(b.x) {
			if !right(i) {
				wrong = append(wrong, i)
			}
		}
	}
	return wrong
}
