package soak

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/montgomery"
)

// results is what a call gave, in one of two forms. A failed item is nil, or zeros.
type results struct {
	ints   []*big.Int
	packed montgomery.Packed
}

func (r results) empty() bool {
	return r.ints == nil && bytes.Count(r.packed.Data, []byte{0}) == len(r.packed.Data)
}

// wrongItems lists those of so many items that are not as [call.want] says. `failed` may be nil.
func (r results) wrongItems(count int, want []*big.Int, failed *montgomery.BatchError) (wrong []int) {
	listed := make([]bool, count)
	if failed != nil {
		for _, item := range failed.Items {
			listed[item.Index] = true
		}
	}
	holds := r.matcher(count, want)
	for i := range count {
		at := i % len(want)
		if listed[i] != (want[at] == nil) || !holds(i, at) {
			wrong = append(wrong, i)
		}
	}
	return wrong
}

// matcher returns what says whether result i is want[at]. None is, unless there are so many.
func (r results) matcher(count int, want []*big.Int) func(i, at int) bool {
	switch {
	case len(r.ints) == count:
		return func(i, at int) bool {
			if r.ints[i] == nil || want[at] == nil {
				return r.ints[i] == want[at]
			}
			return r.ints[i].Cmp(want[at]) == 0
		}
	case r.packed.Width >= widthOf(want) && r.packed.Len() == count:
		slots := packAt(r.packed.Width, want)
		return func(i, at int) bool { return bytes.Equal(r.packed.At(i), slots.At(at)) }
	}
	return func(int, int) bool { return false }
}

// fromBlocks joins byte strings that must have one length, or be nil. It passes the call's error on.
func fromBlocks(width int, blocks [][]byte, err error) (results, error) {
	joined := zeros(len(blocks), width)
	for i, block := range blocks {
		if block != nil && len(block) != width {
			return results{}, fmt.Errorf("item %d has %d bytes in place of %d", i, len(block), width)
		}
		copy(joined.At(i), block)
	}
	return results{packed: joined}, err
}

// fromSymbols gives each small number a byte, so -1 becomes 255.
func fromSymbols[T int | int8](symbols []T) results {
	packed := zeros(len(symbols), 1)
	for i, symbol := range symbols {
		packed.Data[i] = byte(symbol)
	}
	return results{packed: packed}
}

func zeros(count, width int) montgomery.Packed {
	return montgomery.Packed{Data: make([]byte, count*width), Width: width}
}

// widthOf returns the bytes of the longest number, and at least 1.
func widthOf(numbers []*big.Int) int {
	bits := 1
	for _, z := range numbers {
		if z != nil {
			bits = max(bits, z.BitLen())
		}
	}
	return (bits + 7) / 8
}

// packAt writes nil as zeros.
func packAt(width int, numbers []*big.Int) montgomery.Packed {
	p := zeros(len(numbers), width)
	for i, z := range numbers {
		if z != nil {
			z.FillBytes(p.At(i))
		}
	}
	return p
}

// repeat returns so many items, which go through a period again and again.
func repeat[T any](period []T, count int) []T {
	return slices.Repeat(period, (count+len(period)-1)/len(period))[:count]
}

// repeatPacked is repeat in packed form, for numbers that are not negative.
func repeatPacked(period []*big.Int, count int) montgomery.Packed {
	p := packAt(widthOf(period), period)
	p.Data = repeat(p.Data, count*p.Width)
	return p
}

// times returns f(0) to f(n-1).
func times[T any](n int, f func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = f(i)
	}
	return all
}
