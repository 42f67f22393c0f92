package prime

import (
	"context"
	"fmt"
	"math/big"
	"slices"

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
// A factor that has been found is returned even with an error, such as Save's.
func ECM(ctx context.Context, e *montgomery.Engine, n *big.Int, curves Curves) (Find, error) {
	run, err := NewECMRun([]*big.Int{n}, curves)
	if err != nil {
		return Find{}, err
	}
	err = run.Continue(ctx, e, nil)
	found, _ := run.Result(0)
	return found, err
}

// ECMRun is [ECM] on many numbers, which share the machine. It can be stopped, kept in a checkpoint, and continued
// on any engine. Each number gets the same curves, and the result that ECM would give. It is for one goroutine at a time.
type ECMRun struct {
	curves Curves
	// randomSigma says that the caller has left the first curve open.
	randomSigma bool
	searches    []*ecm.Search
}

// NewECMRun returns a run that has tried no curve yet. It fails if any number is one that [ECM] would refuse.
func NewECMRun(numbers []*big.Int, curves Curves) (*ECMRun, error) {
	filled, err := curves.WithDefaults()
	if err != nil {
		return nil, err
	}
	r := &ECMRun{curves: filled, randomSigma: curves.Sigma == 0}
	for i, n := range numbers {
		if err := checkFactorable(n); err != nil {
			if len(numbers) > 1 {
				err = fmt.Errorf("item %d: %w", i, err)
			}
			return nil, err
		}
		r.searches = append(r.searches, newECMSearch(new(big.Int).Set(n), filled))
	}
	return r, nil
}

// newECMSearch returns one that has ended already, if n needs no curve.
func newECMSearch(n *big.Int, curves Curves) *ecm.Search {
	switch {
	case n.Cmp(two) <= 0:
		return &ecm.Search{N: n}
	case n.Bit(0) == 0:
		return &ecm.Search{N: n, Factor: big.NewInt(2)}
	}
	return &ecm.Search{N: n, FirstSigma: curves.Sigma, Count: curves.Count}
}

// Curves returns the run's, with their defaults filled in.
func (r *ECMRun) Curves() Curves { return r.curves }

// Result returns what has been found in number i, and whether its curves have ended.
func (r *ECMRun) Result(i int) (found Find, ended bool) {
	s := r.searches[i]
	found = Find{Factor: s.Factor, Stage: s.Stage}
	if s.Stage > 0 {
		found.Sigma = s.FirstSigma + uint32(s.Tried-1)
	}
	return found, s.Left() == 0
}

// Continue runs curves until those of every number have ended. After an error the run has lost a few seconds
// at most, and can be continued again.
//
// It calls `paused`, unless that is nil: before the first curve, then every few seconds or sooner, and after the last.
// That may call Result and Checkpoint, and its error is returned.
func (r *ECMRun) Continue(ctx context.Context, e *montgomery.Engine, paused func() error) error {
	if paused == nil {
		paused = func() error { return nil }
	}
	return perform(ctx, e, progressParts, func(ctx context.Context, c *call) error {
		var total float64
		for _, s := range r.searches {
			if err := c.checkLength(s.N.BitLen(), MaxECMBits); err != nil {
				return err
			}
			total += float64(s.Count)
		}
		if !slices.ContainsFunc(r.searches, func(s *ecm.Search) bool { return s.Left() > 0 }) {
			return paused()
		}
		program, err := ecm.NewProgram(ctx, r.curves.B1, r.curves.B2)
		if err != nil {
			return err
		}
		if err := paused(); err != nil {
			return err
		}
		reported := 0
		searcher := searcher{call: c, program: program, separates: true, save: r.curves.Save}
		return searcher.run(ctx, r.searches, func(curvesLeft float64) error {
			parts := max(reported, int(progressParts*(1-curvesLeft/total)))
			c.advance(parts - reported)
			reported = parts
			return paused()
		})
	})
}
