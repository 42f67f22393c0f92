package mult

import (
	"math/big"
	"math/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// multiplicationsOf returns what some digits take once the table is there, and the exponent that they stand for.
func multiplicationsOf(digits []listedDigit) (count int, y *big.Int) {
	y = new(big.Int)
	for i := len(digits) - 1; i >= 0; i-- {
		power := int64(digits[i].entry)
		if power > 2 {
			power = 2*power - 3
		}
		y.Lsh(y, uint(digits[i].squarings)).Add(y, big.NewInt(power))
		if i < len(digits)-1 {
			count += int(digits[i].squarings) + 1
		}
	}
	return count, y
}

func TestListedDigitsStandForTheirExponentAndFitTheirRoom(t *testing.T) {
	source := rand.New(rand.NewSource(1))
	for bits := range 200 {
		limit := new(big.Int).Lsh(big.NewInt(1), uint(bits))
		random := func() *big.Int { return new(big.Int).Rand(source, limit) }
		sparse := random()
		for range 3 {
			sparse.And(sparse, random())
		}
		for _, y := range []*big.Int{random(), sparse, new(big.Int).Rsh(limit, 1), new(big.Int).Sub(limit, big.NewInt(1))} {
			for window := 1; window <= WidestWindow; window++ {
				digits := slide(y, window)
				_, got := multiplicationsOf(digits)
				require.Zero(t, y.Cmp(got), "%x in windows of %d", y, window)
				require.LessOrEqual(t, len(digits), mostListed(bits, window))
				for _, d := range digits {
					require.Less(t, int(d.entry), 1<<window)
					require.LessOrEqual(t, int(d.squarings), longestRun)
				}
			}
		}
	}
}

func TestSlidingSavesMultiplications(t *testing.T) {
	count, _ := multiplicationsOf(slide(big.NewInt(65537), 1))
	assert.Equal(t, 17, count)

	y := new(big.Int).Rand(rand.New(rand.NewSource(1)), new(big.Int).Lsh(big.NewInt(1), 2048))
	count, _ = multiplicationsOf(slide(y, WidestWindow))
	assert.InDelta(t, 2048+2048/8, count, 15)
}
