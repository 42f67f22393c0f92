package prime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// DefaultSteps is the budget of [Factor] for steps = 0. It finishes any number of up to 128 bits, and finds most factors of 25 digits.
const DefaultSteps = 1 << 30

// stepBits is the length up to which two multiplications count as one step.
const stepBits = 512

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

// Factor splits numbers of up to [MaxECMBits] bits into primes. After trial division a composite gets a test for
// perfect powers, a little of Pollard's rho, p−1 if it is long, and then elliptic curves with rising bounds.
//
// Each number may take `steps` steps, or [DefaultSteps] for 0. A step is about two multiplications of up to 512 bits.
// Two longer ones count as (bits/512)² steps, so that a budget takes about as long at any length.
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
		programs, budget := newLevelPrograms(ctx), int(min(cmp.Or(steps, DefaultSteps), math.MaxInt))
		for lo := 0; lo < len(numbers); lo += maxItems {
			var items []item
			for i, n := range numbers[lo:min(lo+maxItems, len(numbers))] {
				cause := checkFactorable(n)
				if cause == nil {
					cause = c.checkLength(n.BitLen(), MaxECMBits)
				}
				causes[lo+i] = cause
				if cause == nil {
					items = append(items, item{Factorization: &results[lo+i], pieces: []*big.Int{n}, budget: budget})
				}
			}
			if err := c.factor(ctx, items, &programs); err != nil {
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

func checkFactorable(n *big.Int) error {
	switch {
	case n == nil:
		return montgomery.ErrNil
	case n.Sign() <= 0:
		return ErrNotPositive
	}
	return checkLength(n.BitLen(), MaxECMBits)
}

// item is one number of a batch, while it is being factored.
type item struct {
	*Factorization
	// pieces are the factors that have not been tested for primality yet, and
	// composites those that have been found composite.
	pieces, composites []*big.Int
	budget             int

	// needsCurves says that the last composite has outlasted the quicker methods.
	needsCurves  bool
	triedPMinus1 bool
	// curves counts those that have been tried.
	curves int
}

func (it *item) lastComposite() *big.Int { return it.composites[len(it.composites)-1] }

// weight returns what two multiplications modulo the last composite take from the budget.
func (it *item) weight() int {
	bits := it.lastComposite().BitLen()
	return max(1, bits*bits/(stepBits*stepBits))
}

// affords returns how many of those the budget allows.
func (it *item) affords() int { return it.budget / it.weight() }

func (it *item) spend(steps int) { it.budget -= min(it.budget, steps*it.weight()) }

// factor repeats two steps until no item has a composite left: it tests every new piece for primality, and it tries
// to split the last composite of some items. Curves wait until all items need them, so that they share the machine.
func (c *call) factor(ctx context.Context, all []item, programs *levelPrograms) error {
	items := make([]*item, len(all))
	err := parallel.Each(ctx, len(all), 64, func(i int) {
		items[i] = &all[i]
		items[i].divideByTrial()
	})
	for err == nil && len(items) > 0 {
		if err := c.testPieces(ctx, items); err != nil {
			return err
		}
		before := len(items)
		items = slices.DeleteFunc(items, (*item).finished)
		c.advance(before - len(items))
		fresh := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.needsCurves })
		if len(fresh) > 0 {
			err = c.splitByPollard(ctx, fresh)
		} else {
			err = c.splitByCurves(ctx, items, programs)
		}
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

// replace turns the last composite, and those that equal it, into the pieces that a factor gives. For nil it puts them into the Cofactor.
func (it *item) replace(factor *big.Int) {
	n, before := it.lastComposite(), len(it.composites)
	it.composites = slices.DeleteFunc(it.composites, func(other *big.Int) bool { return other.Cmp(n) == 0 })
	for range before - len(it.composites) {
		if factor == nil {
			it.Cofactor = new(big.Int).Mul(n, cmp.Or(it.Cofactor, one))
		} else {
			it.pieces = append(it.pieces, piecesOf(n, factor)...)
		}
	}
	// The last is split first, and a long one might leave it no budget.
	slices.SortFunc(it.pieces, func(a, b *big.Int) int { return b.Cmp(a) })
	it.needsCurves = false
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
