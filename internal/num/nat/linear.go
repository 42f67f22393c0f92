package nat

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// LinearMap takes 64-bit words x[i] to Σ x[i]·w[i] mod m, for fixed weights w
// and an odd m. With the weights 2^(64i) it reduces a number modulo a prime. With
// those of the Chinese remainder theorem it recombines residues.
//
// No branch or address depends on x, w or m, once it is built.
type LinearMap struct {
	// Words holds -1/m mod 2^64, then m, then a table. Its entry j·Inputs + i is word j
	// of w[i]·2^128 mod m. The factor 2^128 leaves in two steps of Montgomery reduction.
	Words []uint64
	// Inputs and Outputs are the lengths of x and of m.
	Inputs, Outputs int
}

// Term stands for Weight·x, where x is a number of so many words.
type Term struct {
	Weight *big.Int
	Words  int
}

func (l *LinearMap) parts() (modulus, table []uint64) {
	return l.Words[1:][:l.Outputs], l.Words[1+l.Outputs:]
}

// WordsFor returns how many 64-bit words hold so many bytes.
func WordsFor(bytes int) int { return (bytes + 7) / 8 }

// NewLinearMap returns the map that sums the terms modulo m. Its input is their
// numbers, one after another. It takes variable time.
func NewLinearMap(m *big.Int, terms ...Term) LinearMap {
	n := (m.BitLen() + 63) / 64
	l := LinearMap{Outputs: n}
	for _, t := range terms {
		l.Inputs += t.Words
	}
	l.Words = make([]uint64, 1+n+n*l.Inputs)
	modulus, table := l.parts()

	encoded, words := make([]byte, 8*n), make([]uint64, n)
	weight, shifted, quotient := new(big.Int), new(big.Int), new(big.Int)
	defer clear(encoded)
	defer clear(words)
	defer WipeInts(weight, shifted, quotient)

	LoadWords(modulus, m.FillBytes(encoded))
	l.Words[0] = negInverse64(modulus[0])

	i := 0
	for _, t := range terms {
		shifted.Lsh(t.Weight, 128)
		for range t.Words {
			quotient.QuoRem(shifted, m, weight)
			LoadWords(words, weight.FillBytes(encoded))
			for j, word := range words {
				table[j*l.Inputs+i] = word
			}
			shifted.Lsh(weight, 64)
			i++
		}
	}
	return l
}

// ScratchWords is the length of the scratch space that Apply needs.
func (l *LinearMap) ScratchWords() int { return l.Outputs + 3 }

// Apply writes the image of x, in [0, m), to dst as a big-endian number.
// x has l.Inputs words, and dst is as long as m.
func (l *LinearMap) Apply(dst []byte, x, scratch []uint64) {
	m, table := l.parts()
	n := len(m)
	sum := scratch[:n+3]
	var low, middle, high uint64
	for j := range n {
		low, middle, high = addDot(low, middle, x, table[j*l.Inputs:][:l.Inputs])
		sum[j], low, middle = low, middle, high
	}
	sum[n], sum[n+1], sum[n+2] = low, middle, 0

	// The sum is below inputs·2^64·m < 2^128·m. Clearing its two low words adds
	// less than 2^128·m, so what is left above them is below 2m.
	for step := range 2 {
		rest := sum[step:]
		carry := addMul64(rest[:n], m, rest[0]*l.Words[0])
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
	addMul64(z[:n], m, borrow)
	StoreWords(dst, z[:n])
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

// addMul64 adds x·y to z, which is as long as x, and returns the word carried out.
func addMul64(z, x []uint64, y uint64) (carry uint64) {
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

// Wipe overwrites the map with zeros.
func (l *LinearMap) Wipe() { clear(l.Words) }

// LoadWords sets dst, of at least WordsFor(len(src)) words, to the big-endian number src.
func LoadWords(dst []uint64, src []byte) {
	whole := len(src) / 8
	for i := range whole {
		dst[i] = binary.BigEndian.Uint64(src[len(src)-8*(i+1):])
	}
	clear(dst[whole:])
	for _, b := range src[:len(src)%8] {
		dst[whole] = dst[whole]<<8 | uint64(b)
	}
}

// StoreWords is the inverse of LoadWords.
func StoreWords(dst []byte, src []uint64) {
	whole, rest := len(dst)/8, len(dst)%8
	for i, word := range src[:whole] {
		binary.BigEndian.PutUint64(dst[len(dst)-8*(i+1):], word)
	}
	for i := range rest {
		dst[i] = byte(src[whole] >> (8 * (rest - 1 - i)))
	}
}

// WipeInts zeroes numbers, and the spare capacity behind them.
func WipeInts(numbers ...*big.Int) {
	for _, x := range numbers {
		words := x.Bits()
		clear(words[:cap(words)])
		x.SetBits(nil)
	}
}
