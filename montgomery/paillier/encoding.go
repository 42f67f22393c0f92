package paillier

import (
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	// DefaultExponent is that of floats: they are rounded to multiples of 16^-32, or 2^-128.
	DefaultExponent = -32
	// MaxExponent bounds an exponent's magnitude.
	MaxExponent = 1<<15 - 1

	// guardBits is how far below n most ranges end. A value that has wrapped round n
	// lands in such a range about once in 2^127 times.
	guardBits = 128
)

// Kind is the sort of number that an array holds. A result has the greater of its operands' kinds.
type Kind int

// The kinds. The byte form stores their values.
const (
	// Uint and Int come from machine integers. A difference is at least an Int.
	Uint Kind = iota + 1
	Int
	// BigInt comes from [BigInts]. An operation whose result might not fit the key is refused.
	BigInt
	// FullWidth comes from [FullWidthInts]. As in python-paillier, an overflow
	// shows only if it ends in the middle third of [0, n).
	FullWidth
	// Float comes from [Floats], and is the only kind whose exponent need not be 0.
	Float
)

// Encoding says what the plaintexts of an array mean. It is public.
//
// A value is mantissa·16^Exponent, and a negative mantissa m is held as n - |m|.
type Encoding struct {
	Kind     Kind
	Exponent int
	// Bound is the largest magnitude that a mantissa may have. For [PublicKey.Import], nil means the kind's default.
	Bound *big.Int
	// Slots is how many values are packed into a plaintext, or 0 if it holds one and is not packed.
	// The plaintext is then the sum of mantissa[j]·2^(j·SlotBits), and Bound is at most 2^(SlotBits-2).
	Slots, SlotBits int
}

func (e Encoding) layout() *fixed.Layout { return fixed.NewLayout(e.Bound, e.Slots, e.SlotBits) }

func powerOfTwo(bits int) *big.Int { return new(big.Int).Lsh(one, uint(bits)) }

// defaultBound returns the widest range that a kind has unless another is declared.
func (k *PublicKey) defaultBound(kind Kind) *big.Int {
	if kind == FullWidth {
		return k.largest
	}
	return k.guarded
}

// settle returns the encoding of a result, given one whose Bound is what the result can reach.
//
// A slot that overflows spoils its neighbour, and a big integer may be chosen so that it wraps
// round n into any range. So for those the bound must fit. For the other kinds it is cut down
// to a guarded one, and decryption fails the items that really are beyond that.
func (k *PublicKey) settle(e Encoding) (Encoding, error) {
	switch {
	case e.Exponent < -MaxExponent || e.Exponent > MaxExponent:
		return e, fmt.Errorf("%w: the exponent %d is outside ±%d", ErrOverflow, e.Exponent, MaxExponent)
	case e.Slots > 0:
		if e.Bound.Cmp(powerOfTwo(e.SlotBits-2)) > 0 {
			const advice = "declare more headroom, or fewer bits for the operands"
			return e, fmt.Errorf("%w: the result could pass 2^%d, and its packed slots hold 2^%d; %s", ErrOverflow, ceilLog2(e.Bound)-1, e.SlotBits-2, advice)
		}
	case e.Kind == BigInt:
		if e.Bound.Cmp(k.largest) > 0 {
			const advice = "declare fewer bits for the big integers, or make them full width"
			return e, fmt.Errorf("%w: the result could have %d bits, and the key holds %d; %s", ErrOverflow, e.Bound.BitLen(), k.largest.BitLen()-1, advice)
		}
	case e.Kind == FullWidth || e.Bound.Cmp(k.guarded) > 0:
		e.Bound = k.defaultBound(e.Kind)
	}
	return e, nil
}

func ceilLog2(x *big.Int) int { return new(big.Int).Sub(x, one).BitLen() }

// checkEncoding checks one that comes from outside, and returns it with a bound of its own.
func (k *PublicKey) checkEncoding(e Encoding) (Encoding, error) {
	if e.Bound == nil {
		e.Bound = k.defaultBound(e.Kind)
	}
	room := k.guarded.BitLen() - 1
	switch {
	case e.Kind < Uint || e.Kind > Float:
		return e, fmt.Errorf("%w: there is no kind %d", montgomery.ErrInvalid, e.Kind)
	case e.Kind != Float && e.Exponent != 0:
		return e, fmt.Errorf("%w: only floats have an exponent other than 0", montgomery.ErrInvalid)
	case e.Bound.Sign() <= 0 || e.Bound.Cmp(k.largest) > 0:
		return e, fmt.Errorf("%w: the bound is not between 1 and n/3", montgomery.ErrInvalid)
	case e.Slots < 0 || e.Slots == 0 && e.SlotBits != 0 || e.Slots > 0 && e.SlotBits < 2:
		return e, fmt.Errorf("%w: no plaintext has %d slots of %d bits", montgomery.ErrInvalid, e.Slots, e.SlotBits)
	case e.Slots > 0 && e.SlotBits > room/e.Slots:
		const advice = "declare fewer bits for the values"
		return e, fmt.Errorf("%w: %d slots of %d bits are more than the %d bits that the key packs; %s", ErrOverflow, e.Slots, e.SlotBits, room, advice)
	}
	e.Bound = new(big.Int).Set(e.Bound)
	return k.settle(e)
}

// scale returns the factor that takes mantissas from one exponent to a lower one.
func (k *PublicKey) scale(from, to int) (*big.Int, error) {
	if 4*(from-to) >= k.guarded.BitLen() {
		return nil, fmt.Errorf("%w: the exponents %d and %d are too far apart for a key of %d bits", ErrOverflow, from, to, k.Bits())
	}
	return powerOfTwo(4 * (from - to)), nil
}

// common returns the encoding that can hold the values of all the others, and the factor
// that takes each to its exponent. `combine` folds their bounds into the result's.
func (k *PublicKey) common(combine func(z, x, y *big.Int) *big.Int, all ...Encoding) (e Encoding, factors []*big.Int, err error) {
	e = all[0]
	e.Bound = new(big.Int)
	for _, other := range all {
		if other.Slots != e.Slots || other.SlotBits != e.SlotBits {
			const differ = "%w: one array has %d slots of %d bits in a plaintext, and another %d of %d"
			return e, nil, fmt.Errorf(differ, montgomery.ErrInvalid, e.Slots, e.SlotBits, other.Slots, other.SlotBits)
		}
		e.Kind = max(e.Kind, other.Kind)
		e.Exponent = min(e.Exponent, other.Exponent)
	}
	for _, other := range all {
		factor, err := k.scale(other.Exponent, e.Exponent)
		if err != nil {
			return e, nil, err
		}
		factors = append(factors, factor)
		e.Bound = combine(e.Bound, e.Bound, new(big.Int).Mul(other.Bound, factor))
	}
	e, err = k.settle(e)
	return e, factors, err
}

// larger is a `combine` for values that lie side by side.
func larger(_, x, y *big.Int) *big.Int {
	if x.Cmp(y) > 0 {
		return x
	}
	return y
}

// summed returns the encoding of a sum of up to so many values.
func (e Encoding) summed(terms int) Encoding {
	e.Bound = new(big.Int).Mul(e.Bound, big.NewInt(int64(max(terms, 1))))
	return e
}

// times returns the encoding of a product with a multiplier.
func (e Encoding) times(multiplier Encoding) Encoding {
	e.Kind = max(e.Kind, multiplier.Kind)
	e.Exponent += multiplier.Exponent
	e.Bound = new(big.Int).Mul(e.Bound, multiplier.Bound)
	return e
}

// negated returns the encoding of the values' negatives.
func (e Encoding) negated() Encoding {
	e.Kind = max(e.Kind, Int)
	return e
}
