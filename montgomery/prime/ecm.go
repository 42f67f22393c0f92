package prime

import (
	"context"
	"errors"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/montgomery"
)

// Find is a factor, and the curve that found it.
type Find struct {
	// Factor divides the number, and is neither 1 nor the number. It may be composite. It is nil if none was found.
	Factor *big.Int
	// Sigma and Stage are 0 for an even number, which needs no curve.
	Sigma uint32
	Stage int
}

// progressParts is the total that [ECM] reports. A curve can take minutes, so curves would be too coarse.
const progressParts = 10_000

// ECM looks for a factor of n by Lenstra's elliptic curve method. n is positive, and has at most [MaxECMBits] bits.
//
// It stops at the first curve that finds one, so the result is the same on every engine. A curve that finds all
// of n at once is run again with lower bounds. Progress is reported in ten-thousandths of the work of all the curves.
func ECM(ctx context.Context, e *montgomery.Engine, n *big.Int, curves Curves) (Find, error) {
	curves, err := curves.WithDefaults()
	if err != nil {
		return Find{}, err
	}
	var found Find
	err = perform(ctx, e, progressParts, func(ctx context.Context, c *call) error {
		if err := c.checkFactorable(n); err != nil || n.Cmp(two) <= 0 {
			return err
		}
		if n.Bit(0) == 0 {
			found.Factor = big.NewInt(2)
			return nil
		}
		plan, err := ecm.NewPlan(ctx, curves.B1, curves.B2)
		if err != nil {
			return err
		}
		var done atomic.Int64
		parts := func(rounds int64) int {
			return int(progressParts * float64(rounds) / float64(plan.Rounds()) / float64(curves.Count))
		}
		run := curveRun{call: c, Curves: curves, n: n, plan: plan, advance: func(rounds int) {
			after := done.Add(int64(rounds))
			c.advance(parts(after) - parts(after-int64(rounds)))
		}}
		found, err = run.search(ctx)
		return err
	})
	return found, err
}

// curveRun is a search by some curves for a factor of an odd n above 2.
type curveRun struct {
	*call
	Curves
	n       *big.Int
	plan    *ecm.Plan
	advance func(rounds int)
	// isPrime is set once that is known.
	isPrime bool
}

func (r *curveRun) search(ctx context.Context) (found Find, err error) {
	const maxItems = 1 << 20
	for lo := 0; lo < r.Count && found.Factor == nil && err == nil; lo += maxItems {
		job := &ecm.Job{Plan: r.plan, N: r.n, FirstSigma: r.Sigma + uint32(lo), Advance: r.advance}
		job.Take = func(first int, results []ecm.Result) bool {
			found, err = r.take(ctx, job.FirstSigma+uint32(first), results)
			return found.Factor == nil && err == nil
		}
		if err := r.core().Curves(ctx, job, min(maxItems, r.Count-lo)); err != nil {
			return Find{}, err
		}
	}
	return found, err
}

// take looks through the results of the curves from sigma on, and saves their residues.
func (r *curveRun) take(ctx context.Context, sigma uint32, results []ecm.Result) (found Find, err error) {
	// One greatest common divisor clears most runs of curves.
	const together = 256
	suspect := make([]bool, (len(results)+together-1)/together)
	err = each(ctx, len(suspect), 1, func(i int) { suspect[i] = r.anyFinds(results[i*together : min((i+1)*together, len(results))]) })

	taken := 0
	for ; taken < len(results) && found.Factor == nil && err == nil; taken++ {
		if suspect[taken/together] {
			found, err = r.examine(ctx, sigma+uint32(taken), &results[taken])
		}
	}
	if err == nil && r.Save != nil {
		err = r.save(ctx, sigma, results[:taken])
	}
	return found, err
}

func (r *curveRun) anyFinds(results []ecm.Result) bool {
	var wide, quotient big.Int
	product := big.NewInt(1)
	for i := range results {
		last := results[i].Numbers()[r.plan.Results()-1]
		quotient.QuoRem(wide.Mul(product, last), r.n, product)
	}
	return gcd(product, r.n).Cmp(one) != 0
}

// divisorOf returns the divisor of n that a curve has found, which may be 1 or n, and in which stage.
func divisorOf(n *big.Int, plan *ecm.Plan, result *ecm.Result) (divisor *big.Int, stage int) {
	if divisor := gcd(&result.Z, n); divisor.Cmp(one) != 0 || plan.Blocks == 0 {
		return divisor, 1
	}
	return gcd(&result.Product, n), 2
}

var errNoDivisor = errors.New("a curve's factor does not divide the number")

// examine returns what a curve has found, if anything.
func (r *curveRun) examine(ctx context.Context, sigma uint32, result *ecm.Result) (found Find, err error) {
	if r.isPrime {
		return Find{}, nil
	}
	found.Sigma = sigma
	found.Factor, found.Stage = divisorOf(r.n, r.plan, result)
	if found.Factor.Cmp(r.n) == 0 {
		found.Factor, err = r.separate(ctx, sigma, found.Stage)
	}
	switch {
	case found.Factor == nil || found.Factor.Cmp(one) == 0:
		return Find{}, err
	case new(big.Int).Rem(r.n, found.Factor).Sign() != 0:
		return Find{}, errNoDivisor
	}
	return found, nil
}

// separate returns a factor of n, or nil, for a curve that has found all of n in some stage. It bisects that stage's bound.
// That cannot help with a power, since a Z that is a multiple of p is one of p² too.
func (r *curveRun) separate(ctx context.Context, sigma uint32, stage int) (*big.Int, error) {
	verdicts, err := r.test(ctx, []*big.Int{r.n}, bailliePSW, func(int) {})
	if err != nil || verdicts[0] {
		r.isPrime = err == nil
		return nil, err
	}
	if root := perfectRoot(r.n); root != nil {
		return root, nil
	}
	nothing, all := int64(1), r.B1
	if stage == 2 {
		nothing, all = r.B1, r.B2
	}
	for all-nothing > 1 {
		middle := (nothing + all) / 2
		divisor, err := r.repeat(ctx, sigma, min(middle, r.B1), middle)
		switch {
		case err != nil:
			return nil, err
		case divisor.Cmp(one) == 0:
			nothing = middle
		case divisor.Cmp(r.n) == 0:
			all = middle
		default:
			return divisor, nil
		}
	}
	return nil, nil
}

// repeat returns the divisor that one curve finds with other bounds.
func (r *curveRun) repeat(ctx context.Context, sigma uint32, b1, b2 int64) (divisor *big.Int, err error) {
	plan, err := ecm.NewPlan(ctx, b1, b2)
	if err != nil {
		return nil, err
	}
	job := &ecm.Job{Plan: plan, N: r.n, FirstSigma: sigma, Advance: func(int) {}}
	job.Take = func(_ int, results []ecm.Result) bool {
		divisor, _ = divisorOf(r.n, plan, &results[0])
		return false
	}
	err = r.core().Curves(ctx, job, 1)
	return divisor, err
}

func (r *curveRun) save(ctx context.Context, sigma uint32, results []ecm.Result) error {
	residues := make([]Residue, len(results))
	err := each(ctx, len(results), 16, func(i int) {
		if x := new(big.Int).ModInverse(&results[i].Z, r.n); x != nil {
			x.Mod(x.Mul(x, &results[i].X), r.n)
			residues[i] = Residue{N: r.n, Sigma: sigma + uint32(i), B1: r.B1, X: x}
		}
	})
	if err != nil {
		return err
	}
	return r.Save(slices.DeleteFunc(residues, func(r Residue) bool { return r.X == nil }))
}

func gcd(x, y *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, x, y) }
