package prime

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/parallel"
)

// The most steps that rho takes on a composite, by its length. Each is the time of a few curves of the first level, which
// are quicker from there on. They are the same on every engine, since the results depend on them.
const oneWordRhoSteps, twoWordRhoSteps, longRhoSteps = 1 << 16, 1 << 14, 1 << 12

// pMinus1Bound is the most that p−1 takes for its B1.
const pMinus1Bound = 100_000

// splitByPollard tries roots and Pollard's methods on each item's last composite. An item that they leave needs curves.
func (c *call) splitByPollard(ctx context.Context, items []*item) error {
	var short, long []*item
	for _, it := range items {
		if it.lastComposite().BitLen() <= small.Bits {
			short = append(short, it)
		} else {
			long = append(long, it)
		}
	}
	if err := c.splitShort(ctx, short); err != nil {
		return err
	}
	return parallel.Each(ctx, len(long), 1, func(i int) { long[i].splitLong(ctx) })
}

// splitShort has the engine walk, on composites that package small takes.
func (c *call) splitShort(ctx context.Context, items []*item) error {
	walks, ends := make([]small.Walk, len(items)), make([]uint64, len(items))
	err := parallel.Each(ctx, len(items), 64, func(i int) {
		walks[i] = items[i].newWalk()
		ends[i] = walks[i].Position() + walks[i].Left()
	})
	if err != nil {
		return err
	}
	var open []*small.Walk
	for i := range walks {
		if !walks[i].Done() {
			open = append(open, &walks[i])
		}
	}
	if err := c.core().Walk(ctx, open); err != nil {
		return err
	}
	return parallel.Each(ctx, len(items), 64, func(i int) {
		it, factor := items[i], walks[i].Factor.Big()
		it.spend(int(ends[i] - walks[i].Left()))
		it.needsCurves = true
		if factor.Sign() != 0 {
			it.replace(factor)
		}
	})
}

// newWalk returns one on the last composite. It is done already for a square, on which rho would be no quicker than on two different primes.
func (it *item) newWalk() small.Walk {
	n, steps := it.lastComposite(), twoWordRhoSteps
	if n.IsUint64() {
		steps = oneWordRhoSteps
	}
	walk := small.NewWalk(small.FromBig(n), uint64(min(steps, it.affords())))
	if n.Bits()[0]%8 == 1 {
		if root := squareRoot(n); root != nil {
			walk.Factor = small.FromBig(root)
		}
	}
	return walk
}

func (it *item) splitLong(ctx context.Context) {
	n := it.lastComposite()
	factor := perfectRoot(n)
	if factor == nil {
		factor = it.longRho(ctx, n)
	}
	if factor == nil && !it.triedPMinus1 {
		it.triedPMinus1 = true
		factor = it.pMinus1(ctx, n)
	}
	it.needsCurves = true
	if factor != nil {
		it.replace(factor)
	}
}

// properFactor returns the greatest common divisor of x and n, or nil if that is 1 or n.
// It also reports whether a search may go on, as it may after 1.
func properFactor(x, n *big.Int) (factor *big.Int, goOn bool) {
	factor = gcd(x, n)
	goOn = factor.Cmp(one) == 0
	if goOn || factor.Cmp(n) == 0 {
		return nil, goOn
	}
	return factor, false
}

// longRho is Pollard's rho, with y compared to its value at the last power of two. It returns a factor or nil.
func (it *item) longRho(ctx context.Context, n *big.Int) (factor *big.Int) {
	const between = 64 // steps from one greatest common divisor to the next
	var x, difference, wide, quotient big.Int
	y, product := big.NewInt(2), big.NewInt(1)
	step, goOn := 1, true
	for most := min(longRhoSteps, it.affords()); step <= most && goOn && ctx.Err() == nil; step++ {
		if step&(step-1) == 0 {
			x.Set(y)
		}
		wide.Mul(y, y)
		quotient.QuoRem(wide.Add(&wide, one), n, y)
		quotient.QuoRem(wide.Mul(product, difference.Sub(&x, y)), n, product)
		if step%between == 0 {
			factor, goOn = properFactor(product, n)
		}
	}
	it.spend(step - 1)
	return factor
}

// pMinus1 is the first stage of Pollard's p−1, on a small part of the budget. It returns a factor or nil.
func (it *item) pMinus1(ctx context.Context, n *big.Int) (factor *big.Int) {
	const between = 1000 // the range of primes from one greatest common divisor to the next
	bound := int64(min(pMinus1Bound, it.affords()/8))
	power := big.NewInt(3)
	for lo, goOn := int64(0), true; lo < bound && goOn && ctx.Err() == nil; lo += between {
		exponent := ecm.PrimePowers(lo, lo+between, bound)
		power.Exp(power, exponent, n)
		it.spend(exponent.BitLen() / 2)
		factor, goOn = properFactor(new(big.Int).Sub(power, one), n)
	}
	return factor
}
