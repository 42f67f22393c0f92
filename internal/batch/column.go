package batch

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

const wordBytes = bits.UintSize / 8

// Words returns the number of machine words that hold a number of n bits.
func Words(n int) int { return (n + bits.UintSize - 1) / bits.UintSize }

// Column is one operand of every item: Ints, or unsigned big-endian numbers of Width
// bytes each in Data, or a Resident. A column of one number applies to every item.
type Column struct {
	Ints  []*big.Int
	Data  []byte
	Width int
	// Only bases and results may be resident.
	Resident *Resident
}

// Pack returns the packed column of some numbers that fit a width.
func Pack(width int, numbers ...*big.Int) Column {
	c := Column{Data: make([]byte, width*len(numbers)), Width: width}
	for i, x := range numbers {
		x.FillBytes(c.bytes(i))
	}
	return c
}

// PackOne returns the packed column of one number.
func PackOne(x *big.Int, width int) Column { return Pack(width, x) }

// Len returns how many numbers the column holds.
func (c *Column) Len() int {
	switch {
	case c.packed():
		return len(c.Data) / c.Width
	case c.Resident != nil:
		return c.Resident.Len
	}
	return len(c.Ints)
}

// Shared reports whether one number serves every item.
func (c *Column) Shared() bool {
	return len(c.Data) == c.Width && len(c.Ints) <= 1 && c.Resident == nil
}

func (c *Column) packed() bool { return c.Width != 0 }

func (c *Column) bytes(i int) []byte {
	if len(c.Data) == c.Width {
		return c.Data
	}
	return c.Data[i*c.Width : (i+1)*c.Width]
}

func (c *Column) bigInt(i int) *big.Int {
	if len(c.Ints) == 1 {
		return c.Ints[0]
	}
	return c.Ints[i]
}

func (c *Column) missing(i int) bool  { return c.Ints != nil && c.bigInt(i) == nil }
func (c *Column) negative(i int) bool { return c.Ints != nil && c.bigInt(i).Sign() < 0 }

func (c *Column) odd(i int) bool {
	if c.packed() {
		return c.bytes(i)[c.Width-1]&1 == 1
	}
	return c.bigInt(i).Bit(0) == 1
}

// bitLen returns the length of item i's absolute value, in variable time.
func (c *Column) bitLen(i int) int {
	if !c.packed() {
		return c.bigInt(i).BitLen()
	}
	for at, b := range c.bytes(i) {
		if b != 0 {
			return 8*(c.Width-at-1) + bits.Len8(b)
		}
	}
	return 0
}

// shownBits returns the length of a public packed number, and the width of a secret one.
func (c *Column) shownBits(i int, public bool) int {
	if public {
		return c.bitLen(i)
	}
	return 8 * c.Width
}

// exceeds reports whether item i is longer than n bits. It does not read a
// packed number whose width settles the question, nor a resident one, which is below its modulus.
func (c *Column) exceeds(i, n int) bool {
	return (c.Ints != nil || 8*c.Width > n) && c.bitLen(i) > n
}

// view returns item i, which the caller must not change. It may use scratch.
func (c *Column) view(i int, scratch *big.Int) *big.Int {
	switch {
	case c.packed():
		return scratch.SetBytes(c.bytes(i))
	case c.Resident != nil:
		return scratch.SetBits(append(scratch.Bits()[:0], c.Resident.Number(i)...))
	}
	return c.bigInt(i)
}

// Load fills dst with the low words of item i's absolute value.
func (c *Column) Load(dst []big.Word, i int) {
	switch {
	case c.packed():
		wordsFromBytes(dst, c.bytes(i))
	case c.Resident != nil:
		clear(dst[copy(dst, c.Resident.Number(i)):])
	default:
		clear(dst[copy(dst, c.bigInt(i).Bits()):])
	}
}

// wordsFromBytes fills dst with the low words of the big-endian number src.
// No branch or address depends on its value.
func wordsFromBytes(dst []big.Word, src []byte) {
	whole := min(len(dst), len(src)/wordBytes)
	for i := range dst[:whole] {
		at := len(src) - (i+1)*wordBytes
		if wordBytes == 8 {
			dst[i] = big.Word(binary.BigEndian.Uint64(src[at:]))
		} else {
			dst[i] = big.Word(binary.BigEndian.Uint32(src[at:]))
		}
	}
	if whole < len(dst) {
		clear(dst[whole:])
		for _, b := range src[:len(src)-whole*wordBytes] {
			dst[whole] = dst[whole]<<8 | big.Word(b)
		}
	}
}

// bytesFromWords is the inverse of wordsFromBytes.
func bytesFromWords(dst []byte, src []big.Word) {
	whole := min(len(src), len(dst)/wordBytes)
	for i, w := range src[:whole] {
		at := len(dst) - (i+1)*wordBytes
		if wordBytes == 8 {
			binary.BigEndian.PutUint64(dst[at:], uint64(w))
		} else {
			binary.BigEndian.PutUint32(dst[at:], uint32(w))
		}
	}
	var top big.Word
	if whole < len(src) {
		top = src[whole]
	}
	for at := len(dst) - whole*wordBytes - 1; at >= 0; at-- {
		dst[at], top = byte(top), top>>8
	}
}
