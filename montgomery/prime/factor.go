package prime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	// MaxFactorBits is the length of the longest number on which [Factor] spends an explicit
	// budget by rho alone. It takes numbers of up to [MaxECMBits] bits.
	MaxFactorBits = 128
	// DefaultSteps is the budget of [Factor] for steps = 0. Where it is explicit, it nearly always
	// finishes a number of up to MaxFactorBits bits whose second largest prime factor has up to 54.
	DefaultSteps = 1 << 30
)

// The causes, beside the engine's, for which [Factor] fails an item.
var (
	ErrNotPositive = errors.New("only a positive number has prime factors")
	ErrUnfinished  = errors.New("the step budget ran out, and a composite cofactor is left")
)

// Factorization is a number as a product.
type Factorization struct {
	// Primes is in rising order, and has each prime as often as it divides the number.
	Primes []*big.Int
	// Cofactor is nil if Primes is complete. Otherwise it is the rest, which is composite.
	Cofactor *big.Int
}

// Factor splits numbers of up to [MaxECMBits] bits into primes. Each may take `steps` steps,
// of about two multiplications each, after trial division.
//
// Up to [MaxFactorBits] bits these are steps of Pollard's rho in Brent's form, rounded up to a multiple
// of 1024, and finding a prime p takes about 2√p. A longer composite gets a test for perfect powers,
// a little rho, Pollard's p−1, and then elliptic curves with rising bounds.
//
// For steps = 0 the budget is [DefaultSteps], and curves also finish what rho does not soon split.
// A step on over 512 bits then counts as (bits/512)², so that no length takes much longer than another.
//
// A number that is not finished in its budget is a failed item, with [ErrUnfinished], and
// its result has what was found and the Cofactor. Other failed items have neither.
// The results are the same on every engine.
func Factor(ctx context.Context, e *montgomery.Engine, numbers []*big.Int, steps int64) ([]Factorization, error) {
	if steps < 0 {
		return nil, fmt.Errorf("%w: the step budget is negative", montgomery.ErrInvalid)
	}
	results, causes := make([]Factorization, len(numbers)), make([]error, len(numbers))
	err := perform(ctx, e, len(numbers), func(ctx context.Context, c *call) error {
		const maxItems = 1 << 20
		plans, budget := newLevelPlans(ctx), uint64(cmp.Or(steps, DefaultSteps))
		for lo := 0; lo < len(numbers); lo += maxItems {
			var items []item
			for i, n := range numbers[lo:min(lo+maxItems, len(numbers))] {
				if causes[lo+i] = c.checkFactorable(n); causes[lo+i] == nil {
					items = append(items, item{Factorization: &results[lo+i], pieces: []*big.Int{n}, budget: budget, byDefault: steps == 0})
				}
			}
			if err := c.factor(ctx, items, &plans); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, f := range results {
		if f.Cofactor != nil {
			causes[i] = ErrUnfinished
		}
	}
	return results, batchError(causes)
}

func (c *call) checkFactorable(n *big.Int) error {
	switch {
	case n == nil:
		return montgomery.ErrNil
	case n.Sign() <= 0:
		return ErrNotPositive
	}
	return c.checkLength(n.BitLen(), MaxECMBits)
}

// item is one number of a batch, while it is being factored.
type item struct {
	*Factorization
	// pieces are the factors that have not been tested for primality yet, and
	// composites those that have been found composite.
	pieces, composites []*big.Int
	budget             uint64
	// byDefault says that the budget is not the caller's.
	byDefault bool

	// walk is rho's on the last composite, and `reserve` the part of the budget that it may not use.
	walk    small.Walk
	reserve uint64
	// needsMore says that the last composite is too long for the walk, or has outlasted it.
	needsMore bool

	triedPMinus1 bool
	// curves counts those that have been tried.
	curves int
}

func (it *item) lastComposite() *big.Int { return it.composites[len(it.composites)-1] }

// factor repeats two steps until no item has a composite left: it tests every new
// piece for primality, and it splits one composite of each item.
func (c *call) factor(ctx context.Context, all []item, plans *levelPlans) error {
	items := make([]*item, len(all))
	err := each(ctx, len(all), 64, func(i int) {
		items[i] = &all[i]
		items[i].divideByTrial()
	})
	for first := true; err == nil && len(items) > 0; first = false {
		if err = c.testPieces(ctx, items); err != nil {
			break
		}
		before := len(items)
		items = slices.DeleteFunc(items, (*item).finished)
		// Progress counts an item as done when its first composite has been tried, since most have no second.
		stopped := func(int) {}
		if first {
			stopped = c.advance
			c.advance(before - len(items))
		}
		err = c.split(ctx, items, plans, stopped)
	}
	return err
}

func (it *item) divideByTrial() {
	rest := new(big.Int).Set(it.pieces[0])
	for p := leastFactor(rest); p != 0; p = leastFactor(rest) {
		prime := big.NewInt(p)
		it.Primes = append(it.Primes, prime)
		rest.Quo(rest, prime)
	}
	it.pieces[0] = rest
	if rest.Cmp(one) == 0 {
		it.pieces = nil
	}
}

// testPieces moves every piece to its item's primes or composites.
func (c *call) testPieces(ctx context.Context, items []*item) error {
	var pieces []*big.Int
	for _, it := range items {
		pieces = append(pieces, it.pieces...)
	}
	verdicts, err := c.test(ctx, pieces, forAnyNumbers, func(int) {})
	if err != nil {
		return err
	}
	for _, it := range items {
		for _, piece := range it.pieces {
			if verdicts[0] {
				it.Primes = append(it.Primes, piece)
			} else {
				it.composites = append(it.composites, piece)
			}
			verdicts = verdicts[1:]
		}
		it.pieces = it.pieces[:0]
	}
	return nil
}

// finished reports whether an item has no composite, and then puts its primes in order.
func (it *item) finished() bool {
	if len(it.composites) == 0 {
		slices.SortFunc(it.Primes, (*big.Int).Cmp)
	}
	return len(it.composites) == 0
}

// split replaces the last composite of each item by its pieces. If the item's budget
// runs out first, the composite goes into its Cofactor.
func (c *call) split(ctx context.Context, items []*item, plans *levelPlans, stopped func(n int)) error {
	var short []*item
	for _, it := range items {
		it.needsMore = it.lastComposite().BitLen() > MaxFactorBits
		if !it.needsMore {
			short = append(short, it)
		}
	}
	if err := c.splitShort(ctx, short, stopped); err != nil {
		return err
	}
	long := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !it.needsMore })
	errs := make([]error, len(long))
	err := each(ctx, len(long), 1, func(i int) {
		counted := long[i].lastComposite().BitLen() <= MaxFactorBits
		errs[i] = c.splitLong(ctx, long[i], plans)
		if !counted {
			stopped(1)
		}
	})
	return cmp.Or(err, cmp.Or(errs...))
}

// splitShort is split by rho, for composites of up to MaxFactorBits bits.
func (c *call) splitShort(ctx context.Context, items []*item, stopped func(n int)) error {
	if err := each(ctx, len(items), 64, func(i int) { items[i].beginWalk() }); err != nil {
		return err
	}
	var walks []*small.Walk
	for _, it := range items {
		if !it.walk.Done() {
			walks = append(walks, &it.walk)
		}
	}
	stopped(len(items) - len(walks))
	if err := c.core().Walk(ctx, walks, stopped); err != nil {
		return err
	}
	return each(ctx, len(items), 64, func(i int) { items[i].applyWalk() })
}

// beginWalk gives rho the last composite, with the whole of an explicit budget or a sixteenth of the default.
// Squares are split by a square root. Rho would take as long for p² as for a product of two different primes of that size.
func (it *item) beginWalk() {
	n := it.lastComposite()
	if it.byDefault {
		it.reserve = it.budget - it.budget/16
	}
	it.walk = small.NewWalk(small.FromBig(n), it.budget-it.reserve)
	if n.Bits()[0]%8 == 1 {
		if root := squareRoot(n); root != nil {
			it.walk.Factor = small.FromBig(root)
		}
	}
}

// applyWalk replaces the last composite by what its finished walk has found.
func (it *item) applyWalk() {
	n, factor := it.lastComposite(), it.walk.Factor.Big()
	it.budget = it.reserve + it.walk.Left()
	switch {
	case factor.Sign() != 0:
		it.pieces = append(it.pieces, factor, n.Quo(n, factor))
	case it.byDefault:
		it.needsMore = true
		return
	default:
		it.giveUp(n)
	}
	it.composites = it.composites[:len(it.composites)-1]
}

// giveUp puts a composite into the Cofactor.
func (it *item) giveUp(n *big.Int) { it.Cofactor = new(big.Int).Mul(n, cmp.Or(it.Cofactor, one)) }
