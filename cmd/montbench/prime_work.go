package main

import (
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"slices"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// seeded returns the same bytes for every series.
func seeded(seed byte) *rand.ChaCha8 { return rand.NewChaCha8([32]byte{seed}) }

// keeping returns a trial that keeps the results of run for check, which sees each of them once.
func keeping[R any](count int, run func(context.Context) ([]R, error), check func([]R) (int, error)) measure.Trial {
	var results []R
	return measure.Trial{
		Run: func(ctx context.Context) (err error) {
			results, err = run(ctx)
			return err
		},
		Check: func() (int, error) {
			defer func() { results = nil }()
			if len(results) != count {
				return 0, fmt.Errorf("%d results for %d items", len(results), count)
			}
			return check(results)
		},
	}
}

func testTrials(_ context.Context, _ *montgomery.Engine, bits int) (trials, error) {
	var numbers []*big.Int
	source, bound := seeded(0), new(big.Int).Lsh(big.NewInt(1), uint(bits))
	check := func(verdicts []bool) (int, error) {
		sample := sampleOf(len(verdicts), 16)
		if first := slices.Index(verdicts, true); first >= 0 && !slices.Contains(sample, first) {
			sample = append(sample, first)
		}
		for _, i := range sample {
			if verdicts[i] != numbers[i].ProbablyPrime(0) {
				return 0, fmt.Errorf("item %d differs from ProbablyPrime", i)
			}
		}
		return len(sample), nil
	}
	return func(c *contender, count int) measure.Trial {
		for len(numbers) < count {
			n, _ := crand.Int(source, bound) // it never fails
			numbers = append(numbers, n.SetBit(n, 0, 1).SetBit(n, bits-1, 1))
		}
		return keeping(count, func(ctx context.Context) ([]bool, error) {
			if c.engine != nil {
				return prime.Test(ctx, c.engine, numbers[:count])
			}
			return onAllCores(ctx, count, func(i int) bool { return numbers[i].ProbablyPrime(63) }) // it adds a round to base 2
		}, check)
	}, nil
}

// primeSearch generates primes, or safe ones.
type primeSearch struct {
	safe             bool
	opensslProcesses int
}

func (s primeSearch) trials(_ context.Context, _ *montgomery.Engine, bits int) (trials, error) {
	check := func(primes []*big.Int) (int, error) {
		sample := sampleOf(len(primes), 4)
		for _, i := range sample {
			p := primes[i]
			if p.BitLen() != bits || !p.ProbablyPrime(0) || s.safe && !new(big.Int).Rsh(p, 1).ProbablyPrime(0) {
				return 0, fmt.Errorf("item %d is not such a prime", i)
			}
		}
		return len(sample), nil
	}
	return func(c *contender, count int) measure.Trial {
		source := seeded(1)
		return keeping(count, func(ctx context.Context) ([]*big.Int, error) {
			switch {
			case c.engine != nil:
				return prime.Generate(ctx, c.engine, source, prime.Spec{Bits: bits, Safe: s.safe}, count)
			case !s.safe:
				return tryOnAllCores(ctx, count, func(int) (*big.Int, error) { return crand.Prime(crand.Reader, bits) })
			}
			primes, err := opensslSafePrime(ctx, bits, s.opensslProcesses)
			if errors.Is(err, exec.ErrNotFound) {
				err = measure.LeftOut(err)
			}
			return primes, err
		}, check)
	}, nil
}

// semiprimes are products of two primes.
type semiprimes struct {
	numbers []*big.Int
	halves  [2][]*big.Int
}

func (s *semiprimes) generate(ctx context.Context, host *montgomery.Engine, bits, count int) (err error) {
	if len(s.numbers) == count {
		return nil
	}
	source := seeded(0)
	for i, bits := range []int{bits / 2, bits - bits/2} {
		s.halves[i], err = prime.Generate(ctx, host, source, prime.Spec{Bits: bits}, count)
		if err != nil {
			return err
		}
	}
	s.numbers = tabulate(count, func(i int) *big.Int { return new(big.Int).Mul(s.halves[0][i], s.halves[1][i]) })
	return nil
}

func (s *semiprimes) check(factors []prime.Factorization) (int, error) {
	for i, f := range factors {
		want := []*big.Int{s.halves[0][i], s.halves[1][i]}
		slices.SortFunc(want, (*big.Int).Cmp)
		if slices.CompareFunc(f.Primes, want, (*big.Int).Cmp) != 0 {
			return 0, fmt.Errorf("item %d has the factors %v, not %v", i, want, f.Primes)
		}
	}
	return len(factors), nil
}

func factorTrials(_ context.Context, host *montgomery.Engine, bits int) (trials, error) {
	var s semiprimes
	return func(c *contender, count int) measure.Trial {
		trial := keeping(count, func(ctx context.Context) ([]prime.Factorization, error) {
			if c.engine != nil {
				return prime.Factor(ctx, c.engine, s.numbers, 1<<62)
			}
			return gnuFactor(ctx, s.numbers)
		}, s.check)
		if c.engine == nil {
			trial.Prepare = func(ctx context.Context) error { return measure.LeftOut(findGNUFactor(ctx)) }
		}
		return trial.AfterPrepare(func(ctx context.Context) error { return s.generate(ctx, host, bits, count) })
	}, nil
}

// curveTrials runs curves modulo a prime, so that none ends the run early. Their residues are
// worked out as for a save file, and the last is held against that of a curve which the CPU runs alone.
func curveTrials(ctx context.Context, host *montgomery.Engine, bits int, bounds prime.Curves) (trials, error) {
	const firstSigma = 1 << 31
	primes, err := prime.Generate(ctx, host, seeded(0), prime.Spec{Bits: bits}, 1)
	lastResidue := func(ctx context.Context, e *montgomery.Engine, curves prime.Curves) (last []prime.Residue, err error) {
		curves.Save = func(finished []prime.Residue) error {
			if len(finished) > 0 {
				last = append(last[:0], finished[len(finished)-1])
			}
			return nil
		}
		_, err = prime.ECM(ctx, e, primes[0], curves)
		return last, err
	}
	return func(c *contender, count int) measure.Trial {
		var want []prime.Residue
		curves := prime.Curves{B1: bounds.B1, B2: bounds.B2, Count: count, Sigma: firstSigma}
		run := func(ctx context.Context) ([]prime.Residue, error) { return lastResidue(ctx, c.engine, curves) }
		trial := keeping(1, run, func(got []prime.Residue) (int, error) {
			if len(want) != 1 || got[0].String() != want[0].String() {
				return 0, errors.New("the last curve's residue differs from the CPU's")
			}
			return 1, nil
		})
		return trial.AfterPrepare(func(ctx context.Context) (err error) {
			want, err = lastResidue(ctx, host, prime.Curves{B1: bounds.B1, Count: 1, Sigma: firstSigma + uint32(count-1)})
			return err
		})
	}, err
}
