package paillier

import (
	"fmt"
	"math/big"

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
	// Slots is how many values are packed into an item, or 0 if it is one value and is not packed.
	// The plaintext is then the sum of mantissa[j]·2^(j·SlotBits), and Bound is at most 2^(SlotBits-2).
	// An item with more slots than fit one plaintext goes on in the next.
	Slots, SlotBits int
}

func powerOfTwo(bits int) *big.Int { return new(big.Int).Lsh(one, uint(bits)) }

// defaultBound returns the widest range that a kind has unless another is declared.
func (k *PublicKey) defaultBound(kind Kind) *big.Int {
	if kind == FullWidth {
		return k.largest
	}
	return k.guarded
}

func ceilLog2(x *big.Int) int { return new(big.Int).Sub(x, one).BitLen() }

// capacity returns the largest bound that the slots of a packed array allow.
func (e Encoding) capacity() *big.Int { return powerOfTwo(e.SlotBits - 2) }

// checkEncoding checks one that comes from outside, and returns it with a bound of its own.
func (k *PublicKey) checkEncoding(e Encoding) (contents, error) {
	if e.Bound == nil {
		e.Bound = k.defaultBound(e.Kind)
	}
	var err error
	switch {
	case e.Kind < Uint || e.Kind > Float:
		err = fmt.Errorf("%w: there is no kind %d", montgomery.ErrInvalid, e.Kind)
	case e.Kind != Float && e.Exponent != 0:
		err = errExponentOfIntegers
	case e.Bound.Sign() <= 0 || e.Bound.Cmp(k.largest) > 0:
		err = fmt.Errorf("%w: the bound is not between 1 and n/3", montgomery.ErrInvalid)
	case e.Slots == 0 && e.SlotBits == 0: // it is not packed
	case e.Slots < 1 || e.Slots > maxItems || e.SlotBits < 2:
		err = fmt.Errorf("%w: no item has %d slots of %d bits", montgomery.ErrInvalid, e.Slots, e.SlotBits)
	case e.SlotBits > k.room()/min(e.Slots, 2):
		const advice = "declare fewer bits for the values"
		err = fmt.Errorf("%w: slots of %d bits are too long to share the %d bits that the key packs; %s", ErrOverflow, e.SlotBits, k.room(), advice)
	}
	if err != nil {
		return contents{}, err
	}
	e.Bound = new(big.Int).Set(e.Bound)
	return k.settle(contentsOf(e))
}
