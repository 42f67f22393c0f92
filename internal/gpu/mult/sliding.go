package mult

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/internal/gpu/card"
)

// A public exponent that every item shares needs no fixed windows. The host cuts it into windows that start and
// end with a one, so zeros between them cost no multiplication, and the table needs only odd powers.
// kernels/common/schedule.cuh says how a kernel reads the list of them.

// longestRun is the most squarings before one multiplication, which keeps a step short.
const longestRun = 16

// listedDigit is so many squarings, and a multiplication by an entry of the table.
type listedDigit struct{ squarings, entry uint8 }

const listedDigitBytes = 2

// slide returns an exponent's digits, from the lowest up, for a table of 2^window entries.
func slide(y *big.Int, window int) (digits []listedDigit) {
	// The table has 1, x and x², and then the odd powers.
	largest := uint(max(1, 2<<window-5))
	run := 0
	add := func(length int, power uint) {
		for run += length; run > longestRun; run -= longestRun {
			digits = append(digits, listedDigit{squarings: longestRun})
		}
		entry := power
		if power > 1 {
			entry = (power + 3) / 2
		}
		digits = append(digits, listedDigit{uint8(run), uint8(entry)})
		run = 0
	}
	for top := y.BitLen() - 1; top >= 0; {
		if y.Bit(top) == 0 {
			run++
			top--
			continue
		}
		length, power := 1, uint(1)
		for taken, value := 1, power; taken <= top && 2*value < largest; taken++ {
			value = 2*value + y.Bit(top-taken)
			if value%2 == 1 {
				length, power = taken+1, value
			}
		}
		add(length, power)
		top -= length
	}
	if run > 0 || len(digits) == 0 {
		add(0, 0)
	}
	slices.Reverse(digits)
	return digits
}

// slidingMultiplications returns about how many a random exponent takes, beside its squarings.
func slidingMultiplications(expBits, window int) int { return 1<<window - 2 + expBits/(window+2) }

// mostListed bounds the digits of an exponent. Its windows start at least `window` bits apart.
func mostListed(expBits, window int) int { return expBits/window + expBits/longestRun + 2 }

// placeList makes room for the list of digits, if the kernel takes one for these exponents.
func (s *schedule) placeList(l *card.Layout, y Column) {
	if !s.kernel.Slides || s.window == 0 || s.SecretExponent() || !y.Shared {
		return
	}
	most := max(mostListed(s.ExpBits, s.window), slidingMultiplications(s.ExpBits, s.window)+2)
	s.list = Input(l, 1, listedDigitBytes*most, true)
}

// prepareList fills any list from the packed exponent. One with few ones, such as 65537, gets no table.
func (s *schedule) prepareList(y Column) {
	if !s.list.Shared {
		return
	}
	words, ones := y.Number(0), 0
	for _, word := range words {
		ones += bits.OnesCount(uint(word))
	}
	if ones+s.ExpBits/longestRun < slidingMultiplications(s.ExpBits, s.window) {
		s.window = 1
	}
	digits := slide(new(big.Int).SetBits(words), s.window)
	for i, digit := range digits {
		copy(s.list.Bytes()[listedDigitBytes*i:][:listedDigitBytes], []byte{digit.squarings, digit.entry})
	}
	s.listed = len(digits)
}
