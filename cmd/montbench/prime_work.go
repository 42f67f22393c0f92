package main

import (
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/cmd/montbench/internal/report"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// primeWork is one operation at one size.
type primeWork struct {
	op   string
	bits int
	b1   int64
	// opensslProcesses search for one safe prime.
	opensslProcesses int
	// factorEngine generates the factors.
	factorEngine *montgomery.Engine

	// numbers are the inputs of test and factor, and halves the two factors of each.
	numbers []*big.Int
	halves  [2][]*big.Int
}

func cores() int { return runtime.GOMAXPROCS(0) }

func (w *primeWork) row(count int, series string, role report.Role) report.Row {
	panel := report.Panel{Suite: "prime", Bits: w.bits, Variant: "op=" + w.op, Unit: "items"}
	if runsCurves(w.op) {
		panel.Variant += fmt.Sprint(" b1=", w.b1)
		panel.Unit = "curves"
	}
	return report.Row{Panel: panel, Count: count, Series: series, Role: role}
}

// prepare makes at least count inputs. They are seeded, so every series has the same.
func (w *primeWork) prepare(ctx context.Context, count int) (err error) {
	if len(w.numbers) >= count || w.op != "test" && w.op != "factor" {
		return nil
	}
	// The numbers, and what is kept of each while it is tested or factored.
	if err := checkRoom("--counts", count, w.bits, 6); err != nil {
		return err
	}
	source, numbers := rand.NewChaCha8([32]byte{}), make([]*big.Int, count)
	for i, bits := range []int{w.bits / 2, w.bits - w.bits/2} {
		if w.op == "factor" && err == nil {
			w.halves[i], err = prime.Generate(ctx, w.factorEngine, source, prime.Spec{Bits: bits}, count)
		}
	}
	for i := 0; i < count && err == nil; i++ {
		if w.op == "factor" {
			numbers[i] = new(big.Int).Mul(w.halves[0][i], w.halves[1][i])
		} else if numbers[i], err = crand.Int(source, new(big.Int).Lsh(big.NewInt(1), uint(w.bits))); err == nil {
			numbers[i].SetBit(numbers[i], 0, 1).SetBit(numbers[i], w.bits-1, 1)
		}
	}
	if err == nil {
		w.numbers = numbers
	}
	return err
}

// primeTrial returns a trial that keeps the results of run for check, which sees each of them once.
func primeTrial[R any](w *primeWork, count int, run func(context.Context) ([]R, error), check func([]R) (int, error)) measure.Trial {
	var results []R
	return measure.Trial{
		Prepare: func(ctx context.Context) error { return w.prepare(ctx, count) },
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

func (w *primeWork) byEngine(e *montgomery.Engine, count int) measure.Trial {
	switch w.op {
	case "stage1", "ecm":
		return w.curvesTrial(e, count)
	case "test":
		return primeTrial(w, count, func(ctx context.Context) ([]bool, error) { return prime.Test(ctx, e, w.numbers[:count]) }, w.checkVerdicts)
	case "factor":
		run := func(ctx context.Context) ([]prime.Factorization, error) {
			return prime.Factor(ctx, e, w.numbers[:count], 1<<62)
		}
		return primeTrial(w, count, run, w.checkFactors)
	}
	source, spec := rand.NewChaCha8([32]byte{1}), prime.Spec{Bits: w.bits, Safe: w.op == "safe"}
	return primeTrial(w, count, func(ctx context.Context) ([]*big.Int, error) { return prime.Generate(ctx, e, source, spec, count) }, w.checkPrimes)
}

// byBaseline returns the same work done by another program, or why this machine lacks it.
func (w *primeWork) byBaseline(ctx context.Context, count int) (name string, trial measure.Trial, err error) {
	switch w.op {
	case "test":
		test := func(i int) (bool, error) { return w.numbers[i].ProbablyPrime(63), nil } // it adds a round to base 2
		return "math/big", primeTrial(w, count, onAllCores(count, test), w.checkVerdicts), nil
	case "generate":
		generate := func(int) (*big.Int, error) { return crand.Prime(crand.Reader, w.bits) }
		return "crypto/rand", primeTrial(w, count, onAllCores(count, generate), w.checkPrimes), nil
	case "safe":
		search := func(ctx context.Context) ([]*big.Int, error) {
			return opensslSafePrime(ctx, w.bits, w.opensslProcesses)
		}
		_, absent := exec.LookPath("openssl")
		return "openssl", primeTrial(w, count, search, w.checkPrimes), absent
	}
	run := func(ctx context.Context) ([]prime.Factorization, error) { return gnuFactor(ctx, w.numbers[:count]) }
	return "GNU factor", primeTrial(w, count, run, w.checkFactors), findGNUFactor(ctx)
}

func onAllCores[R any](count int, f func(i int) (R, error)) func(context.Context) ([]R, error) {
	return func(ctx context.Context) ([]R, error) {
		results, errs := make([]R, count), make([]error, count)
		err := parallel.For(ctx, count, 1, func(i, _ int) { results[i], errs[i] = f(i) })
		return results, errors.Join(err, errors.Join(errs...))
	}
}

func (w *primeWork) checkVerdicts(verdicts []bool) (int, error) {
	sample := sampleOf(len(verdicts), 16)
	if first := slices.Index(verdicts, true); first >= 0 && !slices.Contains(sample, first) {
		sample = append(sample, first)
	}
	for _, i := range sample {
		if verdicts[i] != w.numbers[i].ProbablyPrime(0) {
			return 0, fmt.Errorf("item %d differs from ProbablyPrime", i)
		}
	}
	return len(sample), nil
}

func (w *primeWork) checkPrimes(primes []*big.Int) (int, error) {
	sample := sampleOf(len(primes), 4)
	for _, i := range sample {
		if p := primes[i]; p.BitLen() != w.bits || !p.ProbablyPrime(0) || w.op == "safe" && !new(big.Int).Rsh(p, 1).ProbablyPrime(0) {
			return 0, fmt.Errorf("item %d is not such a prime", i)
		}
	}
	return len(sample), nil
}

func (w *primeWork) checkFactors(factors []prime.Factorization) (int, error) {
	for i, f := range factors {
		want := []*big.Int{w.halves[0][i], w.halves[1][i]}
		slices.SortFunc(want, (*big.Int).Cmp)
		if slices.CompareFunc(f.Primes, want, (*big.Int).Cmp) != 0 {
			return 0, fmt.Errorf("item %d has the factors %v, not %v", i, want, f.Primes)
		}
	}
	return len(factors), nil
}
