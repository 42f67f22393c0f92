package paillier

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	// quotientBits is the least precision of a reciprocal. With 3 more than a float64 has, a quotient that is one comes out exactly.
	quotientBits = 56
	// A divisor with no declared bits counts as no longer than these. Each bit costs a packed array one of headroom.
	usualDivisorBits, packedDivisorBits = 72, 40
	// Slots with no room for quotientBits can still be divided by powers of two, up to 2^shiftBits.
	shiftBits = 16
	// Every float64 is a multiple of 16^finestExponent.
	finestExponent = -269
)

var (
	errZeroDivisor  = fmt.Errorf("%w: the divisor is 0, at its exponent", montgomery.ErrInvalid)
	errLargeDivisor = fmt.Errorf("%w: the divisor is so large that the quotient would lose digits; declare its bits", ErrOverflow)
)

// DivPlain returns each item over a divisor, right to the precision of a float64. It multiplies by the reciprocals as
// [Array.MulPlain] does, at an exponent that follows the divisors' type and declarations. With no declared bits, a
// divisor above 2^72 may fail with [ErrOverflow], or for a packed array one above 2^40.
func (a *Array) DivPlain(ctx context.Context, divisors Plain) (*Array, error) {
	if err := checkOperands(a); err != nil {
		return nil, err
	}
	if divisors.packed {
		return nil, fmt.Errorf("%w: divisors cannot be packed", montgomery.ErrInvalid)
	}
	if _, err := divisors.encoding(a.key); err != nil {
		return nil, err
	}
	if divisors.kind == Float && !divisors.declaredExponent {
		divisors.exponent = finestExponent
	}
	if !divisors.bounded {
		divisors.bits = MaxKeyBits
	}
	reciprocals, err := divisors.reciprocals(ctx)
	defer clear(reciprocals)
	if err != nil {
		return nil, err
	}

	multiply := func(fractionBits int) (*Array, error) {
		p := Plain{kind: Float, count: len(reciprocals), bits: -4 * divisors.exponent, bounded: true}
		p.read = func(x *fixed.Number, i, scale int) error {
			if !reciprocals[i].Keeps(quotientBits, scale) {
				return errLargeDivisor
			}
			return withinRange(x.SetReciprocal(reciprocals[i], scale))
		}
		return a.MulPlain(ctx, p.WithExponent(-round.DivUp(max(fractionBits, 0), 4)))
	}
	bits := a.divisorBits(divisors)
	quotients, err := multiply(bits + quotientBits)
	if a.contents.Slots > 0 && errors.Is(err, ErrOverflow) {
		shifted, errShift := multiply(min(bits, shiftBits))
		if errShift == nil {
			return shifted, nil
		}
	}
	return quotients, err
}

// divisorBits returns the length that some divisors count for.
func (a *Array) divisorBits(divisors Plain) int {
	switch {
	case divisors.declaredBits:
		return divisors.bits
	case a.contents.Slots > 0:
		return min(divisors.bits, packedDivisorBits)
	}
	return min(divisors.bits, usualDivisorBits)
}

// reciprocals checks the numbers against their declarations, and inverts them in constant time.
func (p Plain) reciprocals(ctx context.Context) ([]fixed.Reciprocal, error) {
	reciprocals, err := memory.Make[fixed.Reciprocal](p.count)
	if err != nil {
		return nil, err
	}
	var bad failures
	format := fixed.NewFormat(powerOfTwo(max(0, p.bits-4*p.exponent)), 0)
	err = parallel.For(ctx, p.count, checkGrain, func(lo, hi int) {
		c := format.NewCodec(format.Bytes())
		defer c.Wipe()
		for i := lo; i < hi; i++ {
			err := p.readWithin(format, &c.Numbers[0], i)
			r, exists := c.Numbers[0].Reciprocal(-4 * p.exponent)
			reciprocals[i] = r
			if err != nil || !exists {
				bad.add(i, cmp.Or(err, errZeroDivisor))
			}
		}
	})
	return reciprocals, cmp.Or(err, bad.err())
}
