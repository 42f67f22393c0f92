package soak

import (
	"math/big"
	"slices"
)

// chain makes many different items out of a period of hard ones. Each later item has the operand of the one
// a period before, times g. An identity such as (x·g)^y = x^y·g^y then gives its result by one multiplication,
// where the oracle would need a whole power.
type chain struct {
	*draw
	// length is how many items differ. Those beyond it repeat them.
	length int
	// g is a prime of one word, so it has an inverse modulo all but a few moduli.
	g *big.Int
	// moduli has one for all, or one for each item of the period.
	moduli []*big.Int
}

func (d *draw) newChain(count, period int, moduli ...*big.Int) chain {
	length := count
	if count > d.limits.distinct {
		length = max(d.limits.distinct/period, 1) * period
	}
	return chain{d, length, d.nextPrime(d.numbers.Uniform(62)), moduli}
}

func (c chain) modulus(i int) *big.Int { return c.moduli[i%len(c.moduli)] }

// follow lengthens a period of numbers. Each new one is a step from the one a period before, whose place in the period is k.
// An item that must fail is nil, and so are those that follow it.
func (c chain) follow(period []*big.Int, step func(k int, z *big.Int) *big.Int) []*big.Int {
	all := slices.Grow(slices.Clone(period), c.length-len(period))[:c.length]
	for i := len(period); i < c.length; i++ {
		if before := all[i-len(period)]; before != nil {
			all[i] = step(i%len(period), before)
		}
	}
	return all
}

// scaled lengthens a period of numbers by multiplying the one at each place k by factor(k).
func (c chain) scaled(period []*big.Int, factor func(k int) *big.Int) []*big.Int {
	if c.length == len(period) {
		return period
	}
	factors := times(len(period), factor)
	return c.follow(period, func(k int, z *big.Int) *big.Int { return c.oracle.ModMul(z, factors[k], c.modulus(k)) })
}

// operands returns x, x·g, x·g², and so on, for each x of the period.
func (c chain) operands(x []*big.Int) []*big.Int {
	return c.scaled(x, func(int) *big.Int { return c.g })
}

// results returns f of each of those operands, for an f with f(x·g) = f(x)·f(g).
func (c chain) results(x []*big.Int, f func(k int, x *big.Int) *big.Int) []*big.Int {
	period := times(len(x), func(k int) *big.Int { return f(k, x[k]) })
	return c.scaled(period, func(k int) *big.Int { return f(k, c.g) })
}

// countDistinct counts different numbers by a hash, so it may count too few but never too many.
func countDistinct(numbers []*big.Int) int {
	const oddMultiplier = 0x9e3779b97f4a7c15
	hashes := make([]uint64, 0, len(numbers))
	for _, z := range numbers {
		if z == nil {
			continue
		}
		var hash uint64
		for _, word := range z.Bits() {
			hash = (hash ^ uint64(word)) * oddMultiplier
		}
		hashes = append(hashes, hash)
	}
	slices.Sort(hashes)
	return len(slices.Compact(hashes))
}
