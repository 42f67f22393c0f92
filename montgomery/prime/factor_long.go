package prime

import (
	"context"
	"math/big"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/internal/num/ecm"
)

const (
	// longRhoSteps is the most that rho takes on a long number. Beyond it curves are quicker.
	longRhoSteps = 1 << 14
	// pMinus1Bound is the most that p−1 takes for its B1.
	pMinus1Bound = 100_000
	// cheapBits is the length up to which the default budget counts a step as one.
	cheapBits = 512
	// firstSigma is that of a number's first curve.
	firstSigma = 1 << 31
)

// levelPlans has each level's plan, which is made when a call first needs it.
type levelPlans [len(levels)]func() (*ecm.Plan, error)

func newLevelPlans(ctx context.Context) (plans levelPlans) {
	for i, l := range levels {
		plans[i] = sync.OnceValues(func() (*ecm.Plan, error) { return ecm.NewPlan(ctx, l.b1, UsualB2*l.b1) })
	}
	return plans
}

// splitLong replaces an item's last composite by its pieces, or gives it up, and so for the composites that equal it.
func (c *call) splitLong(ctx context.Context, it *item, plans *levelPlans) (err error) {
	n := it.lastComposite()
	factor := perfectRoot(n)
	if factor == nil {
		factor = it.longRho(ctx, n)
	}
	if factor == nil && !it.triedPMinus1 {
		it.triedPMinus1 = true
		factor = it.pMinus1(ctx, n)
	}
	if factor == nil {
		if factor, err = c.risingCurves(ctx, it, n, plans); err != nil {
			return err
		}
	}

	copies := len(it.composites)
	it.composites = slices.DeleteFunc(it.composites, func(other *big.Int) bool { return other.Cmp(n) == 0 })
	for range copies - len(it.composites) {
		if factor == nil {
			it.giveUp(n)
		} else {
			it.pieces = append(it.pieces, piecesOf(n, factor)...)
		}
	}
	// The last is split first, and a long one might leave it no budget.
	slices.SortFunc(it.pieces, func(a, b *big.Int) int { return b.Cmp(a) })
	return nil
}

// piecesOf returns a factor as often as it divides n, and the rest unless that is 1.
func piecesOf(n, factor *big.Int) (pieces []*big.Int) {
	for n.Cmp(one) > 0 {
		quotient, rest := new(big.Int).QuoRem(n, factor, new(big.Int))
		if rest.Sign() != 0 {
			return append(pieces, n)
		}
		pieces = append(pieces, new(big.Int).Set(factor))
		n = quotient
	}
	return pieces
}

// weight returns what a step modulo n takes from the budget.
func (it *item) weight(n *big.Int) uint64 {
	if !it.byDefault || n.BitLen() <= cheapBits {
		return 1
	}
	return uint64(n.BitLen() * n.BitLen() / (cheapBits * cheapBits))
}

// affords returns how many steps modulo n the budget allows.
func (it *item) affords(n *big.Int) int { return int(it.budget / it.weight(n)) }

func (it *item) spend(n *big.Int, steps int) { it.budget -= min(it.budget, uint64(steps)*it.weight(n)) }

// properFactor returns the greatest common divisor of x and n, or nil if that is 1 or n.
// It also reports whether a search may go on, as it may after 1.
func properFactor(x, n *big.Int) (factor *big.Int, goOn bool) {
	factor = gcd(x, n)
	if goOn = factor.Cmp(one) == 0; goOn || factor.Cmp(n) == 0 {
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
	for most := min(longRhoSteps, it.affords(n)); step <= most && goOn && ctx.Err() == nil; step++ {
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
	it.spend(n, step-1)
	return factor
}

// pMinus1 is the first stage of Pollard's p−1, on a small part of the budget. It returns a factor or nil.
func (it *item) pMinus1(ctx context.Context, n *big.Int) (factor *big.Int) {
	const between = 1000 // the range of primes from one greatest common divisor to the next
	bound := int64(min(pMinus1Bound, it.affords(n)/8))
	power := big.NewInt(3)
	for lo, goOn := int64(0), true; lo < bound && goOn && ctx.Err() == nil; lo += between {
		exponent := ecm.PrimePowers(lo, lo+between, bound)
		power.Exp(power, exponent, n)
		it.spend(n, exponent.BitLen()/2)
		factor, goOn = properFactor(new(big.Int).Sub(power, one), n)
	}
	return factor
}

// risingCurves goes on through the levels from the item's last curve, until it has a factor or the budget
// allows no more curves. A round counts as a step. The curves that run beside the one that finds a factor do not count.
func (c *call) risingCurves(ctx context.Context, it *item, n *big.Int, plans *levelPlans) (*big.Int, error) {
	end := 0
	for i, l := range levels {
		end += l.curves
		if it.curves >= end {
			continue
		}
		if int64(it.affords(n)) < l.b1 { // a curve takes more, so its plan need not be made
			break
		}
		plan, err := plans[i]()
		if err != nil {
			return nil, err
		}
		curves := Curves{B1: l.b1, B2: UsualB2 * l.b1, Sigma: firstSigma + uint32(it.curves)}
		curves.Count = min(end-it.curves, it.affords(n)/plan.Rounds())
		run := curveRun{call: c, Curves: curves, n: n, plan: plan, advance: func(int) {}}
		found, err := run.search(ctx)
		if found.Factor != nil {
			curves.Count = int(found.Sigma-curves.Sigma) + 1
		}
		it.curves += curves.Count
		it.spend(n, curves.Count*plan.Rounds())
		if found.Factor != nil || err != nil || it.curves < end {
			return found.Factor, err
		}
	}
	return nil, nil
}
