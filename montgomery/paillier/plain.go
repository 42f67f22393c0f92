package paillier

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"unsafe"

	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// grain is how many plaintexts a core converts at a time.
const grain = 512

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

	packed          bool
	slots, headroom int

	// read sets x to number i times 2^scale.
	read func(x *fixed.Number, i, scale int) error
	// whole, unless it is nil, returns the numbers as they are, which need no check.
	whole func() montgomery.Numbers
}

// Ints returns machine integers. Their range is that of their type.
func Ints[T montgomery.Integer](values []T) Plain {
	p := Plain{kind: Uint, count: len(values), bits: 8 * int(unsafe.Sizeof(T(0))), bounded: true}
	p.whole = func() montgomery.Numbers { return montgomery.Integers(values...) }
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
	p := Plain{kind: Float, count: len(values), exponent: DefaultExponent, bits: 1024, bounded: true}
	if unsafe.Sizeof(T(0)) == 4 {
		p.bits = 128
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
// What is computed from them can overflow unnoticed, and its decryption has no check against faults.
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
	return p
}

// WithBits declares that no magnitude is above 2^bits. A value that is fails with [ErrOverflow].
// The declaration is public, so do not derive it from the values.
func (p Plain) WithBits(bits int) Plain {
	p.bits = bits
	p.bounded = true
	p.whole = nil
	return p
}

// Packed has [PublicKey.Encrypt] put each `slots` values in a row into one ciphertext. They can then
// grow by a factor of 2^headroom: an operation that might take them further fails with [ErrOverflow].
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
		return Encoding{}, fmt.Errorf("%w: only floats have an exponent other than 0", montgomery.ErrInvalid)
	case p.bounded && (p.bits < 4*p.exponent || p.bits > most):
		return Encoding{}, fmt.Errorf("%w: no range has %d bits at the exponent %d", montgomery.ErrInvalid, p.bits, p.exponent)
	case p.packed && (p.slots < 1 || p.headroom < 0 || p.headroom > most):
		return Encoding{}, fmt.Errorf("%w: no plaintext has %d slots with %d bits of headroom", montgomery.ErrInvalid, p.slots, p.headroom)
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
	return k.checkEncoding(e)
}

// convert shows `use` the numbers of each plaintext, on all cores. It lists the bad ones in a BatchError.
func (p Plain) convert(ctx context.Context, layout *fixed.Layout, use func(item int, c *fixed.Codec)) error {
	var bad failures
	err := parallel.ForWorkers(ctx, p.count/layout.Slots, grain, func() func(lo, hi int) {
		c := layout.NewCodec(layout.Bytes())
		return func(lo, hi int) {
			defer c.Wipe()
			for item := lo; item < hi; item++ {
				for slot := range c.Numbers {
					i, x := item*layout.Slots+slot, &c.Numbers[slot]
					if err := cmp.Or(p.read(x, i, -4*p.exponent), withinRange(layout.Holds(x))); err != nil {
						bad.add(i, err)
					}
				}
				use(item, c)
			}
		}
	})
	return cmp.Or(err, bad.err())
}

// load sets z to the numbers' biased plaintexts, as secrets.
func (p Plain) load(ctx context.Context, z *montgomery.Vector, layout *fixed.Layout) error {
	if p.count%layout.Slots != 0 {
		return fmt.Errorf("%w: %d values are no whole number of plaintexts of %d slots", montgomery.ErrInvalid, p.count, layout.Slots)
	}
	plaintexts, wipe := borrowSecret(p.count/layout.Slots, layout.Bytes())
	defer wipe()
	if err := p.convert(ctx, layout, func(item int, c *fixed.Codec) { c.Pack(plaintexts.At(item)) }); err != nil {
		return err
	}
	return z.Set(ctx, montgomery.Secret(plaintexts))
}

// multipliers returns the numbers' mantissas as public exponents, with their encoding.
func (p Plain) multipliers(ctx context.Context, k *PublicKey) (montgomery.Numbers, Encoding, error) {
	if p.packed {
		return montgomery.Numbers{}, Encoding{}, fmt.Errorf("%w: multipliers cannot be packed", montgomery.ErrInvalid)
	}
	e, err := p.encoding(k)
	switch {
	case err != nil:
		return montgomery.Numbers{}, e, err
	case p.whole != nil:
		return p.whole(), e, nil
	}
	values := make([]big.Int, p.count)
	mantissas := make([]*big.Int, p.count)
	err = p.convert(ctx, e.layout(), func(i int, c *fixed.Codec) { mantissas[i] = c.Numbers[0].Big(&values[i]) })
	return montgomery.Ints(mantissas...), e, err
}
