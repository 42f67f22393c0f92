package paillier

import (
	"context"
	"fmt"
	"math"
	"math/big"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// value is what a plaintext can be read as.
type value interface {
	float64 | int64 | uint64 | *big.Int
}

// conversion takes mantissas to the type with some name. It gives `failed` for those that have no value.
type conversion[T value] struct {
	name    string
	failed  T
	convert func(mantissa *fixed.Number, exponent int) (v T, fits bool)
}

var (
	toFloats  = conversion[float64]{"float64", math.NaN(), func(x *fixed.Number, exponent int) (float64, bool) { return x.Float(4 * exponent) }}
	toInts    = conversion[int64]{"int64", 0, func(x *fixed.Number, _ int) (int64, bool) { return x.Int64() }}
	toUints   = conversion[uint64]{"uint64", 0, func(x *fixed.Number, _ int) (uint64, bool) { return x.Uint64() }}
	toBigInts = conversion[*big.Int]{"big.Int", nil, func(x *fixed.Number, _ int) (*big.Int, bool) { return x.Big(new(big.Int)), true }}
)

// bigIntBytes is about what a [big.Int] takes beside its words.
const bigIntBytes = 48

// decode returns the values of some biased plaintexts, which `open` writes in so many bytes each.
// That may also report, for each, that it comes from no ciphertext.
func (to conversion[T]) decode(ctx context.Context, p packing, width int, open func(montgomery.Packed) (notUnit []bool, err error)) ([]T, error) {
	if p.exponent != 0 && to.name != toFloats.name {
		return nil, fmt.Errorf("%w: the array holds floats with the exponent %d, and not integers", montgomery.ErrInvalid, p.exponent)
	}
	values, err := memory.Make[T](p.runs * p.length)
	if err != nil {
		return nil, err
	}
	var bad failures
	err = scheme.WithSecrets(p.plaintexts(), width, func(plaintexts montgomery.Packed) error {
		notUnit, err := open(plaintexts)
		if err == nil && to.name == toBigInts.name {
			err = memory.Check(int64(len(values))*bigIntBytes + int64(p.plaintexts())*int64(p.Bytes()))
		}
		if err != nil {
			return err
		}
		return to.unpack(ctx, values, &bad, p, plaintexts, notUnit)
	})
	if err != nil {
		clear(values)
		return nil, err
	}
	return values, bad.err()
}

// unpack withholds all slots of a plaintext if one is outside the bound: a plaintext
// that is right modulo one prime and wrong modulo the other would give the key away.
func (to conversion[T]) unpack(ctx context.Context, values []T, bad *failures, p packing, plaintexts montgomery.Packed, notUnit []bool) error {
	tooLarge := fmt.Errorf("%w: the value does not fit %s", ErrOverflow, to.name)
	return parallel.ForWorkers(ctx, plaintexts.Len(), grain, func() func(lo, hi int) {
		c := p.NewCodec(plaintexts.Width)
		return func(lo, hi int) {
			defer c.Wipe()
			for plaintext := lo; plaintext < hi; plaintext++ {
				inRange := c.Unpack(plaintexts.At(plaintext))
				first, count := p.values(plaintext)
				for slot := range count {
					i := first + slot
					value, fits := to.convert(&c.Numbers[slot], p.exponent)
					values[i] = to.failed
					switch {
					case notUnit != nil && notUnit[plaintext]:
						bad.add(i, errNotUnit)
					case !inRange:
						bad.add(i, errOutside)
					case !fits:
						bad.add(i, tooLarge)
					default:
						values[i] = value
					}
				}
			}
		}
	})
}
