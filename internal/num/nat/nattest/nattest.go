// Package nattest makes inputs for tests of arithmetic on words.
package nattest

import (
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Hard returns words at which carries and quotient estimates are at their limits.
func Hard(rng *rand.Rand, n int) []big.Word {
	x := make([]big.Word, n)
	for i := range x {
		const ones = ^big.Word(0)
		x[i] = []big.Word{0, 1, ones, ones, ones - 1, ones >> 1, ^(ones >> 1), big.Word(rng.Uint64())}[rng.IntN(8)]
	}
	return x
}

// HardModulus returns an odd number of that kind, half the time with leading zeros.
func HardModulus(rng *rand.Rand, size int) []big.Word {
	n := Int(Hard(rng, size))
	n.SetBit(n.Rsh(n, uint(rng.IntN(2)*rng.IntN(size*bits.UintSize))), 0, 1)
	words := make([]big.Word, size)
	copy(words, n.Bits())
	return words
}

// Int returns a copy of x as an integer.
func Int(x []big.Word) *big.Int { return new(big.Int).SetBits(slices.Clone(x)) }
