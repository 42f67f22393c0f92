package main

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	maxOpsCount = 1 << 22
	// opsCopies counts an item's numbers: its operands and results, packed, resident and as big.Ints.
	opsCopies = 10
	// opsChecks is how many of a run's results are checked.
	opsChecks = 16
)

// calculation is an operation whose results are numbers, which a library can work out too.
type calculation struct {
	name, about string
	// These are the defaults.
	bits int
	fill fill

	settles bool
	make    func(*opsInput) opsWork
}

// filling gives each of the CPU's cores a fixed share of the GPU's items.
func filling(gpu, eachCoreOfLibrary int) fill {
	const share = 2048
	return fill{gpu, max(1, gpu/share), eachCoreOfLibrary}
}

// newCalculationSuite makes cmd a suite of calculations, with the words for their default sizes and with its default series.
func newCalculationSuite(cmd *cobra.Command, calculations []calculation, defaultBits string, series ...string) *cobra.Command {
	o := &operationSuite{checkedFlags: checkedFlags{cmd: cmd}, series: series, copies: opsCopies, countFlag: "--count"}
	counts := o.numbers("count", nil, 0, maxOpsCount, "items, or terms, in a run (default: enough to fill each device)")
	bits := o.numbers("bits", nil, 64, montgomery.MaxModulusBits, "length of the modulus (default: "+defaultBits+")")
	return o.command(defaultBudget, 4*time.Second, func() (operations []operation) {
		for _, k := range calculations {
			op := operation{name: k.name, about: k.about, bits: orElse(*bits, k.bits), counts: *counts, fill: k.fill, settles: k.settles}
			op.at = func(_ context.Context, _ *montgomery.Engine, bits int) (trials, error) {
				return calculating(bits, opsChecks, k.make), nil
			}
			operations = append(operations, op)
		}
		return operations
	})
}

// opsInput is what a calculation's numbers are made from. A run's shift, 0 or 1, is
// where its n operands begin among n + 1.
type opsInput struct {
	n, bits int
	oracle  bigref.Oracle
	// If m is set with the numbers, it is prepared before onEngine is called.
	m        *big.Int
	prepared *montgomery.Modulus
}

// opsWork is a calculation with its numbers.
type opsWork struct {
	onEngine func(context.Context, *montgomery.Engine) (opsStep, error)
	// item returns a result by a library. It is all that most work needs.
	item func(library bigref.Oracle, shift, i int) *big.Int

	// Work that is not item by item has so many results, its own way to time a library, and a quicker way to one result.
	results   int
	byLibrary func(bigref.Oracle) opsStep
	want      func(library bigref.Oracle, shift, i int) *big.Int
}

// opsStep is what is timed, and the way to some of its last results.
type opsStep struct {
	run     func(ctx context.Context, shift int) error
	results func(indices []int) ([]*big.Int, error)
	// close may be nil.
	close func() error
}

// returning is a step whose results are a slice, of which `number` reads one.
func returning[R any](run func(ctx context.Context, shift int) ([]R, error), number func(R) *big.Int) opsStep {
	var last []R
	return opsStep{
		run: func(ctx context.Context, shift int) (err error) {
			last, err = run(ctx, shift)
			return err
		},
		results: picking(func(i int) *big.Int { return number(last[i]) }),
	}
}

func returningInts(run func(ctx context.Context, shift int) ([]*big.Int, error)) opsStep {
	return returning(run, func(z *big.Int) *big.Int { return z })
}

func picking(result func(i int) *big.Int) func([]int) ([]*big.Int, error) {
	return func(indices []int) ([]*big.Int, error) {
		return tabulate(len(indices), func(k int) *big.Int { return result(indices[k]) }), nil
	}
}

// calculating returns trials that check so many results of each run.
func calculating(bits, checks int, makeWork func(*opsInput) opsWork) trials {
	return func(c *contender, count int) measure.Trial {
		r := &opsRun{opsInput: opsInput{n: count, bits: bits, oracle: c.oracle()}}
		return measure.Trial{
			Prepare: func(ctx context.Context) error { return r.prepare(ctx, c, makeWork(&r.opsInput), checks) },
			Run:     r.once, Check: r.check, Close: r.close,
		}
	}
}

// opsRun is one row's work. Runs take turns at two sets of operands, so that
// what an earlier one left behind fails the check.
type opsRun struct {
	opsInput
	step   opsStep
	shift  int
	sample []int
	want   [2][]*big.Int
}

func (r *opsRun) prepare(ctx context.Context, c *contender, w opsWork, checks int) (err error) {
	if w.results == 0 {
		w = w.itemByItem(r.n)
	}
	checks = min(checks, w.results)
	for i := range checks {
		r.sample = append(r.sample, i*(w.results-1)/max(1, checks-1))
	}
	for shift := range r.want {
		r.want[shift], err = onAllCores(ctx, checks, func(k int) *big.Int { return w.want(r.oracle, shift, r.sample[k]) })
		if err != nil {
			return err
		}
	}

	if c.engine == nil {
		r.step = w.byLibrary(c.library)
		return nil
	}
	if r.m != nil {
		r.prepared, err = c.engine.NewModulus(ctx, r.m)
	}
	if err == nil {
		r.step, err = w.onEngine(ctx, c.engine)
	}
	return err
}

func (w opsWork) itemByItem(n int) opsWork {
	w.results, w.want = n, w.item
	w.byLibrary = func(library bigref.Oracle) opsStep {
		return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) {
			return onAllCores(ctx, n, func(i int) *big.Int { return w.item(library, shift, i) })
		})
	}
	return w
}

func (r *opsRun) once(ctx context.Context) error {
	r.shift = 1 - r.shift
	return r.step.run(ctx, r.shift)
}

func (r *opsRun) check() (int, error) {
	got, err := r.step.results(r.sample)
	if err != nil {
		return 0, err
	}
	for k, want := range r.want[r.shift] {
		if got[k] == nil || want == nil || got[k].Cmp(want) != 0 {
			return 0, fmt.Errorf("result %d differs from the oracle's", r.sample[k])
		}
	}
	return len(got), nil
}

func (r *opsRun) close() (err error) {
	if r.step.close != nil {
		err = r.step.close()
	}
	return errors.Join(err, r.prepared.Close())
}
