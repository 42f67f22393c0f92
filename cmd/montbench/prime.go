package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/cmd/montbench/internal/report"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

const maxOpenSSLProcesses = 1024

var primeOps = []string{"test", "generate", "safe", "factor", "stage1", "ecm"}

// primeSuite holds the flags of montbench prime.
type primeSuite struct {
	*session
	ops, strategies  []string
	bits, counts     []int
	factorBits       []int
	ecmBits          []int
	b1               int64
	opensslProcesses int
	baselines        bool
	settle           time.Duration

	engines lineup
}

func newPrimeCommand() *cobra.Command {
	p := &primeSuite{bits: []int{1024}, factorBits: []int{64}, ecmBits: []int{250}}
	if multiprocessors() > 0 {
		p.bits, p.factorBits = []int{2048}, []int{80}
		p.ecmBits = []int{250, 500, 1000, 2000}
	}
	cmd := &cobra.Command{
		Use: "prime", Short: "Time primality tests, prime generation and factoring, beside Go, openssl and GNU factor",
		Long: `Time package prime end to end: test on random odd numbers, beside ProbablyPrime;
generate, beside crypto/rand.Prime; safe, for one safe prime, beside openssl prime;
and factor on products of two primes of equal length, beside GNU factor. The other
programs get all the cores. Every search has a start of its own, so its time is random.
stage1 times elliptic curves modulo a prime, and ecm adds their stage 2, to 100 times B1.`,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&p.ops, "ops", primeOps, "what to time")
	flags.IntSliceVar(&p.bits, "bits", p.bits, "lengths of the numbers for test, generate and safe")
	flags.IntSliceVar(&p.factorBits, "factor-bits", p.factorBits, "lengths of the numbers for factor")
	flags.IntSliceVar(&p.ecmBits, "ecm-bits", p.ecmBits, "lengths of the number for stage1 and ecm")
	flags.Int64Var(&p.b1, "b1", 11000, "the bound of stage 1")
	flags.IntSliceVar(&p.counts, "counts", nil, "numbers or curves in a batch, but for safe (default: a few, and as many as fill this machine)")
	flags.StringSliceVar(&p.strategies, "strategies", nil, "as for modexp, but for math/big and gmp (default: auto, and with a GPU gpu-auto and cpu-auto)")
	flags.IntVar(&p.opensslProcesses, "openssl", min(cores(), maxOpenSSLProcesses), "searches by openssl prime to run at once, of which the first to end counts; 0 for none")
	flags.BoolVar(&p.baselines, "baselines", true, "time the other programs too")
	flags.DurationVar(&p.settle, "settle", 2*time.Second, "how long an engine with a GPU runs a row untimed, so that it has set up its best kernels")
	return newSuite(cmd, measure.Budget{Time: time.Second, Limit: time.Minute}, p.run)
}

func (p *primeSuite) run(ctx context.Context, s *session) error {
	err := errors.Join(among("--ops", p.ops, primeOps...), within("--bits", p.bits, 16, montgomery.MaxModulusBits), within("--counts", p.counts, 1, 1<<22),
		within("--factor-bits", p.factorBits, 16, prime.MaxFactorBits), within("--openssl", []int{p.opensslProcesses}, 0, maxOpenSSLProcesses),
		within("--ecm-bits", p.ecmBits, 64, prime.MaxECMBits), within("--b1", []int{int(p.b1)}, 2, prime.MaxB1))
	if err != nil {
		return err
	}
	p.session = s
	if len(p.strategies) == 0 {
		p.strategies = []string{"auto"}
		if multiprocessors() > 0 {
			p.strategies = []string{"auto", "gpu-auto", "cpu-auto"}
		}
	}
	return withLineup(p.strategies, func(all, chosen lineup) error {
		p.engines = chosen
		if slices.ContainsFunc(chosen, func(c *contender) bool { return c.engine == nil }) {
			return errors.New("--strategies names a library; --baselines runs the other programs")
		}
		var panels []*primeWork
		rows := 0
		for _, op := range primeOps {
			sizes := p.bits
			if op == "factor" {
				sizes = p.factorBits
			} else if runsCurves(op) {
				sizes = p.ecmBits
			}
			for _, bits := range slices.Compact(slices.Sorted(slices.Values(sizes))) {
				if slices.Contains(p.ops, op) {
					panels = append(panels, &primeWork{
						op: op, bits: bits, b1: p.b1, opensslProcesses: p.opensslProcesses, factorEngine: all.named("cpu-auto").engine,
					})
					rows += len(p.countsOf(op)) * (len(chosen) + 1)
				}
			}
		}
		s.expect(rows)
		for _, work := range panels {
			p.panel(ctx, work)
		}
		return nil
	})
}

func (p *primeSuite) countsOf(op string) []int {
	switch {
	case op == "safe":
		return []int{1}
	case len(p.counts) > 0:
		return slices.Compact(slices.Sorted(slices.Values(p.counts)))
	case runsCurves(op):
		return []int{max(512*multiprocessors(), 8*cores())}
	case multiprocessors() == 0:
		return map[string][]int{"test": {1024}, "generate": {1, 16}, "factor": {256}}[op]
	}
	return map[string][]int{"test": {4096, 1 << 18}, "generate": {1, 64, 2048}, "factor": {1024, 1 << 17}}[op]
}

func (p *primeSuite) panel(ctx context.Context, work *primeWork) {
	// On the CPU, time is proportional to the count. So a smaller batch's time for each
	// item predicts whether a larger one would take too long.
	perItem := map[string]time.Duration{}
	add := func(count int, series string, role report.Role, onCPU bool, trial measure.Trial) {
		row := work.row(count, series, role)
		if onCPU {
			row.Device, trial.Predicted = "CPU", perItem[series]*time.Duration(count)
		}
		if trial.Predicted > max(p.budget.Time, time.Second)*5 {
			row.Note = fmt.Sprintf("left out: about %s at the rate above; raise --budget", report.Duration(trial.Predicted))
			p.add(row)
			return
		}
		row = p.measure(ctx, row, trial)
		if len(row.Time) > 0 {
			perItem[series] = row.Time.Median() / time.Duration(max(count, 8*cores()))
		}
	}
	for _, count := range p.countsOf(work.op) {
		if ctx.Err() != nil {
			return
		}
		for _, c := range p.engines {
			role := c.role
			if c.onRequest {
				role = report.Forced
			}
			trial := work.byEngine(c.engine, count)
			trial.KernelTime = func() time.Duration { return c.engine.Stats().KernelTime }
			onCPU := c.config.Backend == montgomery.CPU || multiprocessors() == 0
			if !onCPU {
				trial.Prepare = p.settled(trial)
			}
			add(count, c.name, role, onCPU, trial)
		}
		if !p.baselines || runsCurves(work.op) || work.op == "safe" && p.opensslProcesses == 0 {
			continue
		}
		if name, trial, err := work.byBaseline(ctx, count); err == nil {
			add(count, name, report.Baseline, true, trial)
		} else {
			p.add(leftOut(work.row(count, name, report.Baseline), err))
		}
	}
}

// settled returns a Prepare that also runs the work, untimed, for --settle.
func (p *primeSuite) settled(trial measure.Trial) func(context.Context) error {
	return func(ctx context.Context) error {
		err := trial.Prepare(ctx)
		for start := time.Now(); err == nil && time.Since(start) < p.settle; {
			err = trial.Run(ctx)
		}
		return err
	}
}

func leftOut(row report.Row, why error) report.Row {
	row.Note = fmt.Sprintf("left out: %v", why)
	return row
}

func init() { suites = append(suites, newPrimeCommand) }
