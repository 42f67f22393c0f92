package prime

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// searcher runs the curves of one program on some numbers, and looks at what they find.
type searcher struct {
	*call
	program *ecm.Program
	// separates says that a curve which finds all of its number is run again with lower bounds. Otherwise it has found nothing.
	separates bool
	// save is nil, or [Curves.Save].
	save func([]Residue) error
}

// run takes some searches to their ends. After each leg it tells `paused` how many curves are left at most.
func (r searcher) run(ctx context.Context, searches []*ecm.Search, paused func(curvesLeft float64) error) error {
	queues := r.program.Queues(searches)
	for _, q := range queues {
		err := r.core().Curves(ctx, q, func() error {
			var err error
			q.Settle(func(drawn []*ecm.Search) { err = r.settle(ctx, drawn) })
			if err != nil {
				return err
			}
			var left float64
			for _, other := range queues {
				left += other.WorkLeft()
			}
			return paused(left)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// outcome is what a search's finished curves have given, up to the first that has found a factor.
type outcome struct {
	curves   []*ecm.Curve
	factor   *big.Int
	stage    int
	residues []Residue
}

// settle takes the finished curves of some searches. Curves whose residues have not been saved stay, unless they have found a factor.
func (r searcher) settle(ctx context.Context, searches []*ecm.Search) error {
	outcomes, errs := make([]outcome, len(searches)), make([]error, len(searches))
	err := parallel.Each(ctx, len(searches), 1+len(searches)/256, func(i int) { outcomes[i], errs[i] = r.examine(ctx, searches[i]) })
	err = cmp.Or(err, cmp.Or(errs...))
	var residues []Residue
	for _, o := range outcomes {
		residues = append(residues, o.residues...)
	}
	if err == nil && len(residues) > 0 {
		err = r.save(residues)
	}
	for i, o := range outcomes {
		if err == nil || o.factor != nil {
			searches[i].Factor, searches[i].Stage = o.factor, o.stage
			searches[i].Take(len(o.curves))
		}
	}
	return err
}

func (r searcher) examine(ctx context.Context, s *ecm.Search) (o outcome, err error) {
	o.curves = s.Begun[:s.Finished(r.program)]
	// One greatest common divisor clears most runs of curves.
	const together = 256
	suspect := make([]bool, round.DivUp(len(o.curves), together))
	err = parallel.Each(ctx, len(suspect), 1, func(i int) { suspect[i] = ecm.AnyFinds(o.curves[i*together : min((i+1)*together, len(o.curves))]) })
	for i := 0; i < len(o.curves) && err == nil; i++ {
		if suspect[i/together] {
			o.factor, o.stage, err = r.factorOf(ctx, o.curves[i])
		}
		if o.factor != nil {
			o.curves = o.curves[:i+1]
		}
	}
	if err == nil && r.save != nil {
		o.residues, err = r.residuesOf(ctx, o.curves)
	}
	return o, err
}

var errNoDivisor = errors.New("a curve's factor does not divide the number")

// factorOf returns what a finished curve has found, if anything, and in which stage.
func (r searcher) factorOf(ctx context.Context, c *ecm.Curve) (factor *big.Int, stage int, err error) {
	factor, stage = c.Divisor()
	if r.separates && factor.Cmp(c.N) == 0 {
		factor, err = r.separate(ctx, c, stage)
	}
	switch {
	case factor == nil || factor.Cmp(one) == 0 || factor.Cmp(c.N) == 0:
		return nil, 0, err
	case new(big.Int).Rem(c.N, factor).Sign() != 0:
		return nil, 0, errNoDivisor
	}
	return factor, stage, nil
}

// separate returns a factor, or nil, for a curve that has found all of its number in some stage. It bisects that stage's bound.
// That cannot help with a power, since a Z that is a multiple of p is one of p² too.
func (r searcher) separate(ctx context.Context, c *ecm.Curve, stage int) (*big.Int, error) {
	if c.N.ProbablyPrime(0) {
		return nil, nil
	}
	if root := perfectRoot(c.N); root != nil {
		return root, nil
	}
	nothing, all := int64(1), r.program.B1
	if stage == 2 {
		nothing, all = r.program.B1, r.program.B2
	}
	for all-nothing > 1 {
		middle := (nothing + all) / 2
		divisor, err := r.repeat(ctx, c, min(middle, r.program.B1), middle)
		switch {
		case err != nil:
			return nil, err
		case divisor.Cmp(one) == 0:
			nothing = middle
		case divisor.Cmp(c.N) == 0:
			all = middle
		default:
			return divisor, nil
		}
	}
	return nil, nil
}

// repeat returns the divisor that a curve finds with other bounds.
func (c *call) repeat(ctx context.Context, curve *ecm.Curve, b1, b2 int64) (divisor *big.Int, err error) {
	program, err := ecm.NewProgram(ctx, b1, b2)
	if err != nil {
		return nil, err
	}
	s := &ecm.Search{N: curve.N, FirstSigma: curve.Sigma, Count: 1}
	q := program.Queues([]*ecm.Search{s})[0]
	take := func([]*ecm.Search) {
		if program.Finished(s.Begun[0]) {
			divisor, _ = s.Begun[0].Divisor()
			s.Take(1)
		}
	}
	err = c.core().Curves(ctx, q, func() error {
		q.Settle(take)
		return nil
	})
	return divisor, err
}

// residuesOf leaves out the curves whose stage 1 has found something.
func (r searcher) residuesOf(ctx context.Context, curves []*ecm.Curve) ([]Residue, error) {
	residues := make([]Residue, len(curves))
	err := parallel.Each(ctx, len(curves), 16, func(i int) {
		c := curves[i]
		if x := new(big.Int).ModInverse(&c.Numbers[ecm.Z], c.N); x != nil {
			x.Mod(x.Mul(x, &c.Numbers[ecm.X]), c.N)
			residues[i] = Residue{N: c.N, Sigma: c.Sigma, B1: r.program.B1, X: x}
		}
	})
	return slices.DeleteFunc(residues, func(r Residue) bool { return r.X == nil }), err
}

func gcd(x, y *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, x, y) }
