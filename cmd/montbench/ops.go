package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/cmd/montbench/internal/report"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	maxOpsCount = 1 << 22
	// opsCopies counts an item's numbers: its operands and results, packed, resident and as big.Ints.
	opsCopies = 10
	// opsSample is how many of a run's results are checked.
	opsSample = 16
	// By default each of the CPU's threads gets this share of the GPU's items.
	opsThreadShare = 2048
)

// opsSuite is a suite with a panel for each of some operations, and its flags.
type opsSuite struct {
	suite      string
	operations []operation
	// byDefault says which contenders run unless some are named.
	byDefault func(*contender) bool

	names, strategies []string
	count, bits       int
	settle            time.Duration
}

func init() { suites = append(suites, newOpsCommand) }

func newOpsCommand() *cobra.Command {
	o := &opsSuite{operations: operations, byDefault: func(c *contender) bool { return c.onRequest || c.role == report.Baseline }}
	return o.command(&cobra.Command{
		Use: "ops", Short: "Time resident vectors, fixed bases and multi-exponentiation",
		Long: `Time the steps of whole protocols, beside math/big and GMP on all cores.
The libraries have no tables or multi-exponentiation: they make separate powers and inverses.
`,
	}, "gpu-auto, cpu-auto and the libraries", "2048 for mul and inverse, and otherwise 4096")
}

// command adds the flags to cmd, with the words for two of their defaults.
func (o *opsSuite) command(cmd *cobra.Command, defaultStrategies, defaultBits string) *cobra.Command {
	o.suite = cmd.Use
	for _, op := range o.operations {
		o.names = append(o.names, op.name)
		cmd.Long += fmt.Sprintf("\n  %-13s %s", op.name, op.about)
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.names, "ops", o.names, "what to time")
	flags.StringSliceVar(&o.strategies, "strategies", nil, strategiesHelp()+" (default: "+defaultStrategies+")")
	flags.IntVar(&o.count, "count", 0, "items, or terms, in a run (default: enough to fill each device)")
	flags.IntVar(&o.bits, "bits", 0, "length of the modulus (default: "+defaultBits+")")
	flags.DurationVar(&o.settle, "settle", 4*time.Second, "how long an automatic engine exponentiates untimed on a GPU, to set up its best kernel")
	return newSuite(cmd, defaultBudget, o.run)
}

func (o *opsSuite) run(ctx context.Context, s *session) error {
	var known []string
	for _, op := range o.operations {
		known = append(known, op.name)
	}
	err := errors.Join(among("--ops", o.names, known...), within("--count", []int{o.count}, 0, maxOpsCount))
	if o.bits != 0 {
		err = errors.Join(err, within("--bits", []int{o.bits}, 64, montgomery.MaxModulusBits))
	}
	if err != nil {
		return err
	}
	return withLineup(o.strategies, func(all, chosen lineup) error {
		if len(o.strategies) == 0 {
			chosen = all.without(func(c *contender) bool { return c.absent != nil || !o.byDefault(c) })
		}
		ops := slices.DeleteFunc(slices.Clone(o.operations), func(op operation) bool { return !slices.Contains(o.names, op.name) })
		for _, op := range ops {
			if err := checkRoom("--count", o.count, cmp.Or(o.bits, op.bits), opsCopies); err != nil {
				return err
			}
		}
		s.expect(len(ops) * len(chosen))
		for _, op := range ops {
			for _, c := range chosen {
				if ctx.Err() == nil {
					o.measure(ctx, s, op, c)
				}
			}
		}
		return nil
	})
}

func (o *opsSuite) measure(ctx context.Context, s *session, op operation, c *contender) {
	onGPU := c.engine != nil && c.config.Backend != montgomery.CPU && multiprocessors() > 0
	row := report.Row{
		Panel:  report.Panel{Suite: o.suite, Bits: cmp.Or(o.bits, op.bits), Variant: "op=" + op.name, Unit: "items"},
		Series: c.name, Role: c.role, Device: "CPU",
	}
	switch threads := runtime.GOMAXPROCS(0); {
	case o.count > 0 || onGPU:
		row.Count = cmp.Or(o.count, op.count)
	case c.engine != nil:
		row.Count = threads * max(1, op.count/opsThreadShare)
	default:
		row.Count = threads * op.libraryCount
	}
	s.announce(row)
	run := &opsRun{opsInput: &opsInput{n: row.Count, bits: row.Bits}, contender: c}
	trial := measure.Trial{Run: run.once, Check: run.check, Prepare: func(ctx context.Context) error {
		err := run.prepare(ctx, op)
		settles := op.exponentiates && onGPU && c.role == report.Automatic
		for start := time.Now(); err == nil && settles && time.Since(start) < o.settle; {
			err = run.once(ctx)
		}
		return err
	}}
	if c.engine != nil {
		trial.KernelTime = func() time.Duration { return c.engine.Stats().KernelTime }
	}
	row = s.budget.Row(ctx, row, trial)
	switch err := run.prepared.Close(); {
	case err != nil:
		row.Note, row.Failed = fmt.Sprintf("FAILED: %v", err), true
	case errors.Is(run.err, montgomery.ErrUnsupported):
		row.Note, row.Failed = fmt.Sprintf("left out: %v", run.err), false
	case c.engine != nil && len(row.Time) > 0:
		row.Device = devicesUsed(run.before, c.engine.Stats())
	}
	s.add(row)
}

// opsRun is one row's work. Runs take turns at two sets of operands, so that
// what an earlier one left behind fails the check.
type opsRun struct {
	*opsInput
	*contender
	work   opsWork
	step   opsStep
	shift  int
	sample []int
	want   [2][]*big.Int

	before montgomery.Stats
	err    error
}

func (r *opsRun) prepare(ctx context.Context, op operation) (err error) {
	r.work = op.make(r.opsInput)
	results := r.n
	if r.work.whole != nil {
		results = 1
	}
	for i := range min(opsSample, results) {
		r.sample = append(r.sample, i*(results-1)/max(1, min(opsSample, results)-1))
	}
	// GMP's results are held against math/big's, and all others against the best oracle's.
	oracle := bigref.Best()
	if r.name == "gmp" {
		oracle = bigref.Big()
	}
	for shift := range r.want {
		if r.work.whole != nil {
			r.want[shift] = []*big.Int{r.work.whole(oracle, shift)}
		} else if r.want[shift], err = r.work.items(ctx, oracle, shift, len(r.sample), func(k int) int { return r.sample[k] }); err != nil {
			return err
		}
	}

	if r.engine == nil {
		r.step = r.byLibrary()
		return nil
	}
	if r.prepared, err = r.engine.NewModulus(ctx, r.m); err == nil {
		r.step, err = r.work.onEngine(ctx, r.engine)
	}
	return err
}

// items returns n results by a library, on all cores.
func (w opsWork) items(ctx context.Context, library bigref.Oracle, shift, n int, index func(int) int) ([]*big.Int, error) {
	results := make([]*big.Int, n)
	return results, parallel.For(ctx, n, min(1+n/1024, 64), func(lo, hi int) {
		for k := lo; k < hi; k++ {
			results[k] = w.item(library, shift, index(k))
		}
	})
}

func (r *opsRun) byLibrary() opsStep {
	return returningInts(func(ctx context.Context, shift int) ([]*big.Int, error) {
		results, err := r.work.items(ctx, r.library, shift, r.n, func(i int) int { return i })
		if err != nil || r.work.whole == nil {
			return results, err
		}
		for _, power := range results[1:] {
			results[0] = r.library.ModMul(results[0], power, r.m)
		}
		return results[:1], nil
	})
}

func (r *opsRun) once(ctx context.Context) error {
	if r.engine != nil {
		r.before = r.engine.Stats()
	}
	r.shift = 1 - r.shift
	r.err = r.step.run(ctx, r.shift)
	return r.err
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
