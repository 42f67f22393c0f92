package batchrsa

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// linearMap takes 64-bit words x[i] to Σ x[i]·w[i] mod m, for fixed weights w
// and an odd m. With the weights 2^(64i) it reduces a number modulo a prime. With
// those of the Chinese remainder theorem it recombines residues.
//
// No branch or address depends on x, w or m, once it is built.
type linearMap struct {
	modulus []uint64 // little-endian, as all words here
	inverse uint64   // -1/m mod 2^64
	// table[j·inputs + i] is word j of w[i]·2^128 mod m. The factor 2^128 leaves
	// in two steps of Montgomery reduction.
	table  []uint64
	inputs int
}

// term stands for c·x, where x is a number of the given length in words.
type term struct {
	c     *big.Int
	words int
}

func wordsFor(bytes int) int { return (bytes + 7) / 8 }

func byteLen(x *big.Int) int { return (x.BitLen() + 7) / 8 }

// newLinearMap returns the map that sums the terms modulo m. Its input is their
// numbers, one after another. It takes variable time.
func newLinearMap(m *big.Int, terms ...term) linearMap {
	n := wordsFor(byteLen(m))
	l := linearMap{modulus: make([]uint64, n)}
	for _, t := range terms {
		l.inputs += t.words
	}
	l.table = make([]uint64, n*l.inputs)

	encoded, words := make([]byte, 8*n), make([]uint64, n)
	weight, shifted, quotient := new(big.Int), new(big.Int), new(big.Int)
	defer clear(encoded)
	defer clear(words)
	defer wipe(weight, shifted, quotient)

	loadWords(l.modulus, m.FillBytes(encoded))
	// An odd number is its own inverse to 3 bits, and each step doubles that.
	inverse := l.modulus[0]
	for range 5 {
		inverse *= 2 - inverse*l.modulus[0]
	}
	l.inverse = -inverse

	i := 0
	for _, t := range terms {
		shifted.Lsh(t.c, 128)
		for range t.words {
			quotient.QuoRem(shifted, m, weight)
			loadWords(words, weight.FillBytes(encoded))
			for j, word := range words {
				l.table[j*l.inputs+i] = word
			}
			shifted.Lsh(weight, 64)
			i++
		}
	}
	return l
}

// scratchWords is the length of the scratch space that apply needs.
func (l *linearMap) scratchWords() int { return len(l.modulus) + 3 }

// apply writes the image of x, in [0, m), to dst as a big-endian number.
// x has l.inputs words, and dst is as long as m.
func (l *linearMap) apply(dst []byte, x, scratch []uint64) {
	m, n := l.modulus, len(l.modulus)
	sum := scratch[:n+3]
	var low, middle, high uint64
	for j := range n {
		low, middle, high = addDot(low, middle, x, l.table[j*l.inputs:][:l.inputs])
		sum[j], low, middle = low, middle, high
	}
	sum[n], sum[n+1], sum[n+2] = low, middle, 0

	// The sum is below inputs·2^64·m < 2^128·m. Clearing its two low words adds
	// less than 2^128·m, so what is left above them is below 2m.
	for step := range 2 {
		rest := sum[step:]
		carry := addMul(rest[:n], m, rest[0]*l.inverse)
		for j := n; j < len(rest); j++ {
			rest[j], carry = bits.Add64(rest[j], carry, 0)
		}
	}
	z := sum[2:]
	var borrow uint64
	for j, word := range m {
		z[j], borrow = bits.Sub64(z[j], word, borrow)
	}
	_, borrow = bits.Sub64(z[n], 0, borrow)
	addMul(z[:n], m, borrow)
	storeWords(dst, z[:n])
}

// addDot returns the three words of low + middle·2^64 + Σ x[i]·y[i].
func addDot(low, middle uint64, x, y []uint64) (_, _, high uint64) {
	y = y[:len(x)]
	for i, word := range x {
		upper, lower := bits.Mul64(word, y[i])
		var carry uint64
		low, carry = bits.Add64(low, lower, 0)
		middle, carry = bits.Add64(middle, upper, carry)
		high, _ = bits.Add64(high, 0, carry)
	}
	return low, middle, high
}

// addMul adds x·y to z, which is as long as x, and returns the word carried out.
func addMul(z, x []uint64, y uint64) (carry uint64) {
	z = z[:len(x)]
	for i, word := range x {
		// (2^64-1)² + 2·(2^64-1) < 2^128, so upper cannot overflow.
		upper, lower := bits.Mul64(word, y)
		lower, c := bits.Add64(lower, z[i], 0)
		upper, _ = bits.Add64(upper, 0, c)
		z[i], c = bits.Add64(lower, carry, 0)
		carry, _ = bits.Add64(upper, 0, c)
	}
	return carry
}

func (l *linearMap) wipe() {
	clear(l.modulus)
	clear(l.table)
	l.inverse = 0
}

// loadWords sets dst, of wordsFor(len(src)) words, to the big-endian number src.
func loadWords(dst []uint64, src []byte) {
	whole := len(src) / 8
	for i := range whole {
		dst[i] = binary.BigEndian.Uint64(src[len(src)-8*(i+1):])
	}
	clear(dst[whole:])
	for _, b := range src[:len(src)%8] {
		dst[whole] = dst[whole]<<8 | uint64(b)
	}
}

// storeWords is the inverse of loadWords.
func storeWords(dst []byte, src []uint64) {
	whole, rest := len(dst)/8, len(dst)%8
	for i, word := range src[:whole] {
		binary.BigEndian.PutUint64(dst[len(dst)-8*(i+1):], word)
	}
	for i := range rest {
		dst[i] = byte(src[whole] >> (8 * (rest - 1 - i)))
	}
}

// wipe zeroes numbers, and the spare capacity behind them.
func wipe(numbers ...*big.Int) {
	for _, x := range numbers {
		words := x.Bits()
		clear(words[:cap(words)])
		x.SetBits(nil)
	}
}

// less reports whether x < y, for big-endian numbers of one length, in constant time.
func less(x, y []byte) bool {
	var borrow uint64
	at := len(x)
	for ; at >= 8; at -= 8 {
		_, borrow = bits.Sub64(binary.BigEndian.Uint64(x[at-8:]), binary.BigEndian.Uint64(y[at-8:]), borrow)
	}
	for ; at > 0; at-- {
		_, borrow = bits.Sub64(uint64(x[at-1]), uint64(y[at-1]), borrow)
	}
	return borrow == 1
}
