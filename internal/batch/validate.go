package batch

import (
	"errors"
	"fmt"
	"math/big"
)

// The widest input that any job may have, in bits.
const (
	MaxModulusBits = 32768
	MaxOperandBits = 1 << 20
	// MaxLongExponentBits is as far as the limit on exponents can be raised.
	MaxLongExponentBits = 1 << 28
)

// Limits bounds the lengths of a job's moduli and exponents, in bits.
type Limits struct{ Modulus, Exponent int }

// The causes for which an item fails. None of them quotes an operand.
var (
	ErrNil         = errors.New("an operand is nil")
	ErrModulus     = errors.New("the modulus is not positive")
	ErrEvenModulus = errors.New("the modulus must be odd")
	ErrNoInverse   = errors.New("the base has no inverse")
	ErrTooLarge    = errors.New("over the limit")
)

// ErrInvalid is the cause for which a call with bad arguments is refused.
var ErrInvalid = errors.New("invalid argument")

// Failure is an item that has no result.
type Failure struct {
	Index int
	Err   error
}

// measure returns the lengths of item i's modulus and exponent, or why the item
// is bad. It does not ask whether a negative exponent's base has an inverse.
func (j *Job) measure(i int, limits Limits) (modBits, expBits int, err error) {
	if j.Op == ModExpSecret {
		if !j.M.odd(i) {
			return 0, 0, ErrEvenModulus
		}
		return j.M.shownBits(i, j.Public.Modulus), j.Y.shownBits(i, j.Public.Exponent), nil
	}
	if j.Op.FindsGCD() {
		modBits, err = j.measurePair(i, limits)
		return modBits, 0, err
	}
	if j.X.missing(i) || j.Y.missing(i) || j.M.missing(i) {
		return 0, 0, ErrNil
	}
	modBits, err = j.measureModulus(i, limits)
	switch {
	case err != nil:
		return 0, 0, err
	case j.Op == ModMul && j.Y.exceeds(i, MaxOperandBits):
		return 0, 0, tooLarge("y", j.Y.bitLen(i), MaxOperandBits)
	case j.Op == ModMul:
		return modBits, 0, nil
	}
	expBits = j.Y.bitLen(i)
	if expBits > limits.Exponent {
		return 0, 0, tooLarge("the exponent", expBits, limits.Exponent)
	}
	return modBits, expBits, nil
}

// measureModulus returns the length of item i's modulus, or why that or x is bad.
func (j *Job) measureModulus(i int, limits Limits) (int, error) {
	modBits := j.M.bitLen(i)
	switch {
	case modBits == 0 || j.M.negative(i):
		return 0, ErrModulus
	case modBits > limits.Modulus:
		return 0, tooLarge("the modulus", modBits, limits.Modulus)
	case j.X.exceeds(i, MaxOperandBits):
		return 0, tooLarge("x", j.X.bitLen(i), MaxOperandBits)
	}
	return modBits, nil
}

// MeasureProduct returns the lengths of the shortest and the longest exponent in a product of powers,
// or why the product is bad, by the rules for the items of ModExp.
func MeasureProduct(x, y []*big.Int, m *big.Int, limits Limits) (shortest, longest int, err error) {
	j := Job{X: Column{Ints: x}, Y: Column{Ints: y}, M: Column{Ints: []*big.Int{m}}}
	if len(x) == 0 {
		j.X.Ints, j.Y.Ints = []*big.Int{new(big.Int)}, []*big.Int{new(big.Int)}
	}
	shortest = MaxLongExponentBits
	for i := range j.X.Ints {
		_, expBits, err := j.measure(i, limits)
		if err != nil {
			return 0, 0, err
		}
		shortest, longest = min(shortest, expBits), max(longest, expBits)
	}
	return shortest, longest, nil
}

// CheckOperands returns the items of a column that no operation takes as its x. The lengths
// of secrets may not be looked at, so for those it refuses the whole column by its width.
func (c *Column) CheckOperands(secret bool) (failures []Failure, err error) {
	switch {
	case c.packed() && 8*c.Width <= MaxOperandBits:
		return nil, nil
	case secret:
		return nil, tooLarge("the width of x", 8*c.Width, MaxOperandBits)
	}
	for i := range c.Len() {
		if c.missing(i) {
			failures = append(failures, Failure{i, ErrNil})
		} else if c.exceeds(i, MaxOperandBits) {
			failures = append(failures, Failure{i, tooLarge("x", c.bitLen(i), MaxOperandBits)})
		}
	}
	return failures, nil
}

// CheckWidths holds a secret job's widths against the limits, since the lengths
// of its numbers may not be looked at.
func (j *Job) CheckWidths(limits Limits) error {
	switch {
	case j.M.Width > (limits.Modulus+7)/8:
		return tooLarge("the width of m", 8*j.M.Width, limits.Modulus)
	case j.X.Width > MaxOperandBits/8:
		return tooLarge("the width of x", 8*j.X.Width, MaxOperandBits)
	case j.Y.Width > (limits.Exponent+7)/8:
		return tooLarge("the width of y", 8*j.Y.Width, limits.Exponent)
	}
	return nil
}

func tooLarge(what string, bits, limit int) error {
	return fmt.Errorf("%s has %d bits, %w of %d", what, bits, ErrTooLarge, limit)
}
