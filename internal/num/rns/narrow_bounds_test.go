package rns

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// narrowByteSum is the most that a narrow residue's three bytes add up to.
const narrowByteSum = 2*255 + 127

// These are the bounds of kernels/tensor/narrow/product.cuh, at every prime that a modulus can force on it.
func TestNarrowArithmeticAtItsExtremes(t *testing.T) {
	b, random := newBench(t, 12*8), rand.New(rand.NewPCG(1, 3))
	for _, kernel := range tensorKernels() {
		if !kernel.Narrow {
			continue
		}
		steps := b.load(strings.Replace(kernel.Recipe(), kernel.Source, "testdata/narrow_extremes.cu", 1), "steps", 1, 0)
		most, reached := uint64(narrowByteSum*kernel.Residues), kernel.Residues+mostFactors(sizeOf(kernel))
		for trial := range 4 * reached {
			p := [][]prime{narrowCandidatesA(), narrowCandidatesB()}[trial%2][trial/4]
			below := func(top uint64) uint64 { return top - random.Uint64N(1<<(trial/2%2*12)) }
			bound := p.value * 104 / 100
			n, x := below(p.value-1), below(bound-1)
			low, middle, high := below(255*most), below(255*most), below(51*most)
			steps(b.at(0), p.value, 253<<23+1<<45/p.value, n, x, most, low, middle, high)

			xx, sum := p.mul(x, x), low+middle<<8+high<<16
			product, digits, remainder := [2]uint64{xx, xx}, [2]uint64{xx, xx}, [2]uint64{xx + sum, xx + sum}
			if kernel.Square {
				product[1], digits[1], remainder[1] = 2*xx, 2*xx+xx*n, 2*xx+sum+p.reduce(sum)*n
			}
			for i, want := range []uint64{
				digits[0], digits[1], digits[0], digits[1], product[0], product[1], remainder[0], remainder[1], remainder[0], remainder[1], sum + most,
			} {
				got := b.number(8*i, 8).Uint64()
				require.Equal(t, p.reduce(want), p.reduce(got), "result %d of %s modulo %d", i, kernel.Name, p.value)
				require.Less(t, got, []uint64{1 << 23, bound}[min(i/6, 1)], "result %d of %s modulo %d", i, kernel.Name, p.value)
			}
		}
	}
}
