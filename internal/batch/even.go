package batch

import (
	"context"
	"math/big"
	"math/bits"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
)

// MostTwos returns the largest k for which 2^k divides one of the group's moduli.
func (g *Group) MostTwos() int {
	if g.OneModulus {
		return g.Job.M.twos(0)
	}
	most := make([]int, 1+g.Count/splitGrain)
	_ = parallel.For(context.Background(), g.Count, splitGrain, func(lo, hi int) {
		twos := 0
		for _, i := range g.Items[lo:hi] {
			twos = max(twos, g.Job.M.twos(i))
		}
		most[lo/splitGrain] = twos
	})
	return slices.Max(most)
}

// OddPart returns the one modulus of a group, without its factors of two.
func (g *Group) OddPart() *big.Int {
	return new(big.Int).Rsh(g.Job.M.view(0, new(big.Int)), uint(g.Job.M.twos(0)))
}

// twos returns how often 2 divides item i, which is not zero.
func (c *Column) twos(i int) int {
	if !c.packed() {
		return int(c.bigInt(i).TrailingZeroBits())
	}
	number := c.bytes(i)
	last := len(number) - 1
	for number[last] == 0 {
		last--
	}
	return 8*(len(number)-1-last) + bits.TrailingZeros8(number[last])
}
