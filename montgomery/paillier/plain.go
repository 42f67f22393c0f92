package paillier

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"unsafe"

	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// A core converts `grain` plaintexts at a time, and checks checkGrain numbers.
const grain, checkGrain = 512, 1 << 13

var errBeyondRange = fmt.Errorf("%w: the value is beyond its declared bits, or too large for its kind and exponent under this key", ErrOverflow)

// Plain is numbers to encrypt, to add or to multiply by. It refers to the caller's slice,
// which a call neither changes nor keeps.
type Plain struct {
	kind     Kind
	count    int
	exponent int
	// Magnitudes are at most 2^bits, if `bounded`.
	bits    int
	bounded bool
	// precision, unless it is 0, is the most bits that a number has from its first one to its last.
	precision int
	// These say that the caller has set the bits and the exponent, which otherwise are the type's.
	declaredBits, declaredExponent bool

	packed          bool
	slots, headroom int

	// read sets x to number i times 2^scale.
	read func(x *fixed.Number, i, scale int) error
}

// Ints returns machine integers. Their range is that of their type.
func Ints[T montgomery.Integer](values []T) Plain {
	p := Plain{kind: Uint, count: len(values), bits: 8 * int(unsafe.Sizeof(T(0))), bounded: true}
	p.read = func(x *fixed.Number, i, _ int) error {
		x.SetUint64(uint64(values[i]))
		return nil
	}
	if signed := ^T(0) < 0; signed {
		p.kind = Int
		p.bits--
		p.read = func(x *fixed.Number, i, _ int) error {
			x.SetInt64(int64(values[i]))
			return nil
		}
	}
	return p
}

// Floats returns floats with the [DefaultExponent]. Each is rounded to the nearest multiple of
// 16^exponent, and to the even one of two. Their range is that of their type, as far as the key has room.
func Floats[T ~float32 | ~float64](values []T) Plain {
	p := Plain{kind: Float, count: len(values), exponent: DefaultExponent, bits: 1024, bounded: true, precision: 53}
	if unsafe.Sizeof(T(0)) == 4 {
		p.bits = 128
		p.precision = 24
	}
	p.read = func(x *fixed.Number, i, scale int) error {
		const notFinite = 0x7ff << 52
		value := float64(values[i])
		if math.Float64bits(value)&notFinite == notFinite {
			return ErrNotFinite
		}
		return withinRange(x.SetFloat(value, scale))
	}
	return p
}

// BigInts returns integers of magnitudes up to n/2^128.
func BigInts(values []*big.Int) Plain {
	return Plain{kind: BigInt, count: len(values), read: func(x *fixed.Number, i, _ int) error {
		if values[i] == nil {
			return montgomery.ErrNil
		}
		return withinRange(x.SetBig(values[i]))
	}}
}

// FullWidthInts returns integers of magnitudes up to n/3 - 1, which is python-paillier's range.
// What is computed from them can overflow unnoticed.
func FullWidthInts(values []*big.Int) Plain {
	p := BigInts(values)
	p.kind = FullWidth
	return p
}

func withinRange(fits bool) error {
	if !fits {
		return errBeyondRange
	}
	return nil
}

// WithExponent has floats rounded to multiples of 16^exponent.
// A higher one leaves more room, and makes multipliers shorter and so faster.
func (p Plain) WithExponent(exponent int) Plain {
	p.exponent = exponent
	p.declaredExponent = true
	return p
}

// WithBits declares that no magnitude is above 2^bits. A value that is fails with [ErrOverflow].
// The declaration is public, so do not derive it from the values.
func (p Plain) WithBits(bits int) Plain {
	p.bits = bits
	p.bounded = true
	p.declaredBits = true
	return p
}

// Packed has [PublicKey.Encrypt] make one item of each `slots` values in a row, in as few ciphertexts as hold them.
// They can then grow by a factor of 2^headroom: an operation that might take them further fails with [ErrOverflow].
// Floats and big integers need [Plain.WithBits] to fit.
func (p Plain) Packed(slots, headroom int) Plain {
	p.packed = true
	p.slots = slots
	p.headroom = headroom
	return p
}

// encoding returns how the numbers are encoded under a key.
func (p Plain) encoding(k *PublicKey) (Encoding, error) {
	// A limit that keeps the arithmetic on declarations far from overflow.
	const most = 4 * MaxExponent
	switch {
	case p.read == nil:
		return Encoding{}, fmt.Errorf("%w: a Plain comes from Ints, Floats, BigInts or FullWidthInts", montgomery.ErrInvalid)
	case p.exponent < -MaxExponent || p.exponent > MaxExponent:
		return Encoding{}, fmt.Errorf("%w: the exponent %d is outside ±%d", montgomery.ErrInvalid, p.exponent, MaxExponent)
	case p.kind != Float && p.exponent != 0:
		return Encoding{}, errExponentOfIntegers
	case p.bounded && (p.bits < 4*p.exponent || p.bits > most):
		return Encoding{}, fmt.Errorf("%w: no range has %d bits at the exponent %d", montgomery.ErrInvalid, p.bits, p.exponent)
	case p.packed && (p.slots < 1 || p.headroom < 0 || p.headroom > most):
		return Encoding{}, fmt.Errorf("%w: no item has %d slots with %d bits of headroom", montgomery.ErrInvalid, p.slots, p.headroom)
	}
	e := Encoding{Kind: p.kind, Exponent: p.exponent, Bound: k.defaultBound(p.kind)}
	if p.bounded {
		declared := powerOfTwo(p.bits - 4*p.exponent)
		switch {
		case p.kind == BigInt:
			e.Bound = declared
		case declared.Cmp(e.Bound) < 0:
			e.Bound = declared
		}
	}
	if e.Bound.Cmp(k.largest) > 0 {
		return e, fmt.Errorf("%w: integers of %d bits do not fit a key of %d", ErrOverflow, p.bits, k.Bits())
	}
	if !p.packed {
		return e, nil
	}
	e.Slots = p.slots
	e.SlotBits = ceilLog2(e.Bound) + p.headroom + 2
	checked, err := k.checkEncoding(e)
	return checked.Encoding, err
}

// convert shows `use` the numbers of each plaintext, on all cores. It lists the bad ones in a BatchError.
func (p Plain) convert(ctx context.Context, packed packing, use func(plaintext int, c *fixed.Codec)) error {
	var bad failures
	err := parallel.ForWorkers(ctx, packed.plaintexts(), grain, func() func(lo, hi int) {
		c := packed.NewCodec(packed.Bytes())
		return func(lo, hi int) {
			defer c.Wipe()
			for plaintext := lo; plaintext < hi; plaintext++ {
				first, count := packed.values(plaintext)
				for slot := range count {
					err := p.readWithin(packed.Format, &c.Numbers[slot], first+slot)
					if err != nil {
						bad.add(first+slot, err)
					}
				}
				for slot := count; slot < packed.Slots; slot++ {
					c.Numbers[slot].SetUint64(0)
				}
				use(plaintext, c)
			}
		}
	})
	return cmp.Or(err, bad.err())
}

// readWithin sets x to the mantissa of number i, which must be within a format's bound.
func (p *Plain) readWithin(format *fixed.Format, x *fixed.Number, i int) error {
	return cmp.Or(p.read(x, i, -4*p.exponent), withinRange(format.Holds(x)))
}

// items returns how many the numbers make, in an encoding.
func (p Plain) items(e Encoding) (int, error) {
	slots := max(e.Slots, 1)
	if p.count%slots != 0 {
		return 0, fmt.Errorf("%w: %d values are no whole number of items of %d slots", montgomery.ErrInvalid, p.count, slots)
	}
	return p.count / slots, nil
}

// plaintexts returns the numbers as the scheme takes them.
func (p Plain) plaintexts(packed packing) scheme.Plaintexts {
	write := func(ctx context.Context, dst montgomery.Packed) error {
		return p.convert(ctx, packed, func(i int, c *fixed.Codec) { c.Pack(dst.At(i)) })
	}
	return scheme.Plaintexts{Count: packed.plaintexts(), Width: packed.Bytes(), Bias: packed.Bias, Write: write}
}

// longest checks every mantissa against a bound, and returns the length of the longest. Its time shows nothing of them.
func (p Plain) longest(ctx context.Context, bound *big.Int) (int, error) {
	var bad failures
	format := fixed.NewFormat(bound, 0)
	lengths := make([]int, 1+p.count/checkGrain)
	err := parallel.ForWorkers(ctx, p.count, checkGrain, func() func(lo, hi int) {
		each, all := format.NewCodec(format.Bytes()), format.NewCodec(format.Bytes())
		return func(lo, hi int) {
			defer each.Wipe()
			defer all.Wipe()
			for i := lo; i < hi; i++ {
				err := p.readWithin(format, &each.Numbers[0], i)
				if err != nil {
					bad.add(i, err)
				}
				all.Numbers[0].Cover(&each.Numbers[0])
			}
			lengths[lo/checkGrain] = all.Numbers[0].BitLen()
		}
	})
	return slices.Max(lengths), cmp.Or(err, bad.err())
}
