package resident

import (
	"context"
	"encoding/binary"
	"errors"
	"math/big"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
)

// ErrOutOfRange fails an item that had to be a residue as it stood.
var ErrOutOfRange = errors.New("the number is negative, or not below the modulus")

// numbersGrain is how many numbers a core examines at a time.
const numbersGrain = 4096

// Numbers is an operand from the host. A secret one is packed, and has no signs.
type Numbers struct {
	batch.Column
	Secret bool
	// Negative, if not nil, has the signs of packed numbers.
	Negative []bool
}

func (x *Numbers) missing(i int) bool { return x.Width == 0 && x.Ints[i] == nil }

func (x *Numbers) negative(i int) bool {
	if x.Width == 0 {
		return x.Ints[i] != nil && x.Ints[i].Sign() < 0
	}
	return x.Negative != nil && x.Negative[i]
}

// negatives returns the items that are negative.
func (x *Numbers) negatives() (items []int) {
	for i := range max(len(x.Ints), len(x.Negative)) {
		if x.negative(i) {
			items = append(items, i)
		}
	}
	return items
}

func (x *Numbers) bytes(i int) []byte { return x.Data[i*x.Width:][:x.Width] }

// bitLen returns the length of number i, in variable time. A missing one has none.
func (x *Numbers) bitLen(i int) int {
	switch {
	case x.missing(i):
		return 0
	case x.Width == 0:
		return x.Ints[i].BitLen()
	case x.Width == 8:
		return bits.Len64(binary.BigEndian.Uint64(x.bytes(i)))
	}
	for at, b := range x.bytes(i) {
		if b != 0 {
			return 8*(x.Width-at-1) + bits.Len8(b)
		}
	}
	return 0
}

// digits sets each of dst to up to 16 bits of an absolute value, from position `at` upwards.
// The first is that of number `first`.
func (x *Numbers) digits(dst []uint16, first, at, window int) {
	mask := uint64(1)<<window - 1
	switch {
	case x.Width == 0:
		for i, number := range x.Ints[first:][:len(dst)] {
			dst[i] = 0
			if number != nil {
				dst[i] = uint16(nat.BitsAt(number.Bits(), at, window))
			}
		}
	case x.Width >= 8:
		// The eight bytes that have the digit begin so far into a number.
		offset := max(0, x.Width-at/8-8)
		shift := at - 8*(x.Width-8-offset)
		for i := range dst {
			dst[i] = uint16(binary.BigEndian.Uint64(x.Data[(first+i)*x.Width+offset:]) >> shift & mask)
		}
	default:
		for i := range dst {
			var number uint64
			for _, b := range x.bytes(first + i) {
				number = number<<8 | uint64(b)
			}
			dst[i] = uint16(number >> at & mask)
		}
	}
}

// makeAbsolute drops the signs, from a copy, and returns which of n items had one.
func (x *Numbers) makeAbsolute(n int) []int {
	negative := x.negatives()
	x.Negative = nil
	if x.Width == 0 && len(negative) > 0 {
		x.Ints = slices.Clone(x.Ints)
		for _, i := range negative {
			x.Ints[i] = new(big.Int).Abs(x.Ints[i])
		}
	}
	if x.Len() == 1 && len(negative) == 1 {
		return batch.Indices(n)
	}
	return negative
}

// negate changes the sign of some items of z.
func (w *work) negate(z Span, items []int) {
	chosen := w.gather(z, items)
	zero := w.alloc(min(1, len(items)))
	w.apply(Subtract, zero, w.one, w.one)
	w.apply(Subtract, chosen, zero, chosen)
	w.scatter(z, chosen, items)
}

// LoadInRange is Load, but fails the numbers outside [0, m). Of secrets its time shows only which those are.
func (r *Ring) LoadInRange(ctx context.Context, x Numbers) (*Value, error) {
	outside := make([]bool, x.Len())
	m := make([]uint64, nat.WordsFor(max(x.Width, r.packed.Width)))
	nat.LoadWords(m, r.packed.Data)
	err := parallel.ForWorkers(ctx, x.Len(), numbersGrain, func() func(lo, hi int) {
		words := make([]uint64, len(m))
		return func(lo, hi int) {
			defer clear(words)
			for i := lo; i < hi; i++ {
				switch {
				case x.negative(i):
					outside[i] = true
				case x.Width > 0:
					nat.LoadWords(words, x.bytes(i))
					outside[i] = nat.Less(words, m) == 0
				case !x.missing(i):
					outside[i] = x.Ints[i].Cmp(r.m) >= 0
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	var failures []batch.Failure
	for i, failed := range outside {
		if failed {
			failures = append(failures, batch.Failure{Index: i, Err: ErrOutOfRange})
		}
	}
	v, err := r.Load(ctx, x)
	if err == nil {
		v.Failures = union(failures, v.Failures)
	}
	return v, err
}
