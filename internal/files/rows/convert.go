package rows

import (
	"encoding/hex"
	"math/big"
	"math/bits"
)

// These take valid digits, perhaps none. They are here because
// [big.Int.SetString] reads a byte at a time through an interface, and takes
// quadratic time on long decimal numbers; BenchmarkNumber compares the two.

const (
	digitsPerWord = 9 + bits.UintSize/64*10
	// Above this many digits, halves joined by Karatsuba's product are faster.
	splitDigits = 4000
)

func fromDecimal(digits []byte) *big.Int {
	if len(digits) > splitDigits {
		half := len(digits) / 2
		n := big.NewInt(10)
		n.Exp(n, big.NewInt(int64(len(digits)-half)), nil)
		n.Mul(n, fromDecimal(digits[:half]))
		return n.Add(n, fromDecimal(digits[half:]))
	}
	words := make([]big.Word, 0, len(digits)/digitsPerWord+1)
	for len(digits) > 0 {
		count := min(len(digits), digitsPerWord)
		carry, scale := uint(0), uint(1)
		for _, c := range digits[:count] {
			carry, scale = carry*10+uint(c-'0'), scale*10
		}
		// words = words·scale + carry. A word times scale, plus a word, fits in two.
		for i, w := range words {
			high, low := bits.Mul(uint(w), scale)
			low, over := bits.Add(low, carry, 0)
			words[i], carry = big.Word(low), high+over
		}
		words, digits = append(words, big.Word(carry)), digits[count:]
	}
	return new(big.Int).SetBits(words)
}

func fromHex(digits []byte) *big.Int {
	if len(digits)%2 == 1 {
		digits = append([]byte{'0'}, digits...)
	}
	decoded, _ := hex.AppendDecode(nil, digits) // the digits are valid
	return new(big.Int).SetBytes(decoded)
}
