package fixed

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// Format puts numbers v[j], of magnitudes up to a bound, into slots that begin at some bits at[j].
// The plaintext Σ v[j]·2^at[j] may be negative, so it is handled with the bound added to each slot.
// That biased plaintext has the plain bits of v[j] + bound in slot j.
type Format struct {
	// Slots is how many numbers a plaintext holds.
	Slots int
	// Bias is what the bounds add to a plaintext.
	Bias *big.Int

	at       []int
	slotBits int
	// bound and twice, which is 2·bound, are as long as a Number, with a word to spare.
	bound, twice []uint64
}

// SlotBits returns the length of the shortest slot for a bound.
func SlotBits(bound *big.Int) int { return bound.BitLen() + 1 }

// NewFormat returns a format of slots that begin at some bits, at least SlotBits(bound) apart.
func NewFormat(bound *big.Int, at ...int) *Format {
	f := &Format{Slots: len(at), Bias: new(big.Int), at: at, slotBits: SlotBits(bound)}
	for _, bit := range at {
		f.Bias.Add(f.Bias, new(big.Int).Lsh(bound, uint(bit)))
	}
	words := func(x *big.Int) []uint64 {
		n := Number{magnitude: make([]uint64, (f.slotBits+63)/64+1)}
		n.SetBig(x)
		return n.magnitude
	}
	f.bound = words(bound)
	f.twice = words(new(big.Int).Lsh(bound, 1))
	return f
}

// Bytes returns the width of a biased plaintext.
func (f *Format) Bytes() int { return (slices.Max(f.at) + f.slotBits + 7) / 8 }

// Codec packs and unpacks plaintexts of one width. It belongs to one goroutine.
type Codec struct {
	// Numbers has one for each slot.
	Numbers []Number

	format    *Format
	plaintext []uint64
	memory    []uint64
}

// NewCodec returns a codec for plaintexts of so many bytes, at least f.Bytes().
func (f *Format) NewCodec(width int) *Codec {
	each := len(f.bound)
	c := &Codec{format: f, Numbers: make([]Number, f.Slots)}
	// The plaintext has room for the last slot's spare word, wherever that slot begins.
	c.memory = make([]uint64, f.Slots*each+nat.WordsFor(width)+3)
	for j := range c.Numbers {
		c.Numbers[j].magnitude = c.memory[j*each:][:each]
	}
	c.plaintext = c.memory[f.Slots*each:]
	return c
}

// Wipe forgets the numbers.
func (c *Codec) Wipe() {
	clear(c.memory)
	for j := range c.Numbers {
		c.Numbers[j].negative = 0
	}
}

// Holds reports whether x is within the bound.
func (f *Format) Holds(x *Number) bool { return nat.Less(f.bound, x.magnitude) == 0 }

// Pack writes the biased plaintext of the Numbers, which are within the bound.
func (c *Codec) Pack(dst []byte) {
	clear(c.plaintext)
	for j, x := range c.Numbers {
		at := c.format.at[j]
		to, shift := c.plaintext[at/64:], at%64
		carry := x.negative & 1
		for i, word := range x.magnitude {
			word, carry = bits.Add64(c.format.bound[i], word^x.negative, carry)
			to[i] |= word << shift
			to[i+1] |= word >> (64 - shift)
		}
	}
	nat.StoreWords(dst, c.plaintext)
}

// Unpack sets the Numbers from a biased plaintext. It reports whether
// all of them are within the bound, and nothing lies outside the slots.
func (c *Codec) Unpack(src []byte) bool {
	nat.LoadWords(c.plaintext, src)
	var outside uint64
	for j := range c.Numbers {
		x := &c.Numbers[j]
		c.takeSlot(x.magnitude, j)
		outside |= nat.Less(c.format.twice, x.magnitude)

		x.negative = -nat.Less(x.magnitude, c.format.bound)
		var borrow uint64
		carry := x.negative & 1
		for i, word := range x.magnitude {
			word, borrow = bits.Sub64(word, c.format.bound[i], borrow)
			x.magnitude[i], carry = bits.Add64(word^x.negative, 0, carry)
		}
	}
	return outside|nat.Nonzero(c.plaintext...) == 0
}

// takeSlot moves the bits of slot j out of the plaintext.
func (c *Codec) takeSlot(z []uint64, j int) {
	at := c.format.at[j]
	from, shift := c.plaintext[at/64:], at%64
	for i := range z {
		wanted := min(max(c.format.slotBits-64*i, 0), 64)
		z[i] = (from[i]>>shift | from[i+1]<<(64-shift)) & (1<<wanted - 1)
		from[i] ^= z[i] << shift
		from[i+1] ^= z[i] >> (64 - shift)
	}
}
