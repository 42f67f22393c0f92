package rns

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/kernels"
)

// The kernels on tiles pick their own primes, from the same list. These are the bounds of kernels/fine/tile/product.cuh,
// for the largest bases, at the first prime of each and at the last that moduli can force.
func TestATilesArithmeticAtItsExtremes(t *testing.T) {
	b, random := newBench(t, 10*8), rand.New(rand.NewPCG(1, 2))
	for _, kernel := range kernels.All {
		if kernel.TileBytes == 0 || sizeOf(kernel).RowBits() < 2048 {
			continue
		}
		steps := b.load(strings.Replace(kernel.Recipe(), kernel.Source, "testdata/tile_extremes.cu", 1), "steps", 1, 0)
		k, moduli, inA := kernel.Residues, kernel.Items, 2.5
		if kernel.Square {
			moduli, inA = 1, 1.5
		}
		most := uint64(byteSum * k)
		for trial := range 400 {
			below := func(top uint64) uint64 { return top - random.Uint64N(1<<min(trial/4, 14)) }
			p, baseB := candidatesA()[[]int{0, k - 1, k, (moduli+2)*k - 1}[trial%4]], trial%4 < 2
			times := func(factor float64) uint64 { return uint64(factor * float64(p.value)) }
			n, x, q := below(times(1)-1), below(times(inA)), below(times(1.5))
			if baseB {
				x = below(times(2) - 1)
			}
			low, high := below(0xffff*most), below(0x3fff*most)
			steps(b.at(0), p.value, n, x, q, low, high, most)

			expect := func(at int, want uint64, bound float64) {
				got := b.number(8*at, 8).Uint64()
				require.Less(t, got, times(bound), "result %d of %s modulo %d", at, kernel.Name, p)
				require.Equal(t, p.reduce(want), p.reduce(got), "result %d of %s modulo %d", at, kernel.Name, p)
			}
			reduce := func(v uint64) uint64 { return p.mul(p.reduce(v), p.inverse(p.word())) }
			xx, qn := p.mul(x, x), p.mul(q, n)
			digit, remainder := reduce(reduce(xx)*n), reduce(xx+qn)
			digits, remainders := [2]uint64{digit, digit}, [2]uint64{remainder, remainder}
			if kernel.Square {
				digits[1], remainders[1] = reduce(reduce(2*xx+digit*n)*n), reduce(2*xx+2*qn)
			}
			for i := range 4 {
				if baseB {
					expect(4+i, remainders[i%2], 2)
				} else {
					expect(i, digits[i%2], 1.65)
				}
			}
			if baseB {
				expect(8, low+high<<16+most, 1.5)
			} else {
				expect(8, low+high<<16+most, inA)
			}
		}
	}
}
