package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/cmd/montbench/internal/report"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

const (
	// paillierRows is the default length of a GPU's array.
	paillierRows    = 100_000
	maxPaillierRows = 1 << 20
)

// paillierSuite holds the flags of montbench paillier.
type paillierSuite struct {
	names, strategies []string
	bits              []int
	rows              int
	settle            time.Duration
}

func init() { suites = append(suites, newPaillierCommand) }

func newPaillierCommand() *cobra.Command {
	p := &paillierSuite{}
	cmd := &cobra.Command{
		Use: "paillier", Short: "Time Paillier's encryption, decryption, histograms and matrix products",
		Long: `Time package paillier, beside a library that does the same work on all cores.
The library decrypts by the CRT, makes separate powers for a matrix, and takes variable time.
`,
	}
	for _, op := range paillierOps {
		cmd.Long += fmt.Sprintf("\n  %-10s %s", op.name, op.about)
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&p.names, "ops", paillierOpNames(), "what to time")
	flags.StringSliceVar(&p.strategies, "strategies", nil, strategiesHelp()+" (default: gpu-auto, cpu-auto and gmp)")
	flags.IntSliceVar(&p.bits, "bits", []int{2048, 3072, 4096}, "lengths of the keys")
	flags.IntVar(&p.rows, "rows", 0, "ciphertexts in the array (default: 100,000 on a GPU, and fewer on the CPU)")
	flags.DurationVar(&p.settle, "settle", 4*time.Second, "how long an automatic engine exponentiates untimed on a GPU, to set up its best kernel")
	return newSuite(cmd, defaultBudget, p.run)
}

func paillierOpNames() (names []string) {
	for _, op := range paillierOps {
		names = append(names, op.name)
	}
	return names
}

func (p *paillierSuite) run(ctx context.Context, s *session) error {
	err := errors.Join(
		among("--ops", p.names, paillierOpNames()...),
		within("--bits", p.bits, paillier.MinKeyBits, paillier.MaxKeyBits),
		within("--rows", []int{p.rows}, 0, maxPaillierRows))
	if err != nil {
		return err
	}
	// A library's matrix product keeps all its terms.
	if err := checkRoom("--rows", p.rows, 2*slices.Max(p.bits), paillierFeatures+4); err != nil {
		return err
	}
	ops := slices.DeleteFunc(slices.Clone(paillierOps), func(op paillierOp) bool { return !slices.Contains(p.names, op.name) })
	return withLineup(p.strategies, func(all, chosen lineup) error {
		if len(p.strategies) == 0 {
			chosen = all.without(func(c *contender) bool { return c.absent != nil || !c.onRequest && c.name != "gmp" })
		}
		s.expect(len(p.bits) * len(ops) * len(chosen))
		for _, bits := range p.bits {
			key, err := newPaillierKey(ctx, all.named("cpu-auto").engine, bits)
			if err != nil {
				return failed(err)
			}
			for _, op := range ops {
				for _, c := range chosen {
					if ctx.Err() != nil {
						return nil
					}
					p.measure(ctx, s, &paillierRun{op: op, key: key, contender: c})
				}
			}
		}
		return nil
	})
}

func (p *paillierSuite) measure(ctx context.Context, s *session, r *paillierRun) {
	onGPU := r.engine != nil && r.config.Backend != montgomery.CPU && multiprocessors() > 0
	switch threads := runtime.GOMAXPROCS(0); {
	case p.rows > 0 || onGPU:
		r.rows = cmp.Or(p.rows, paillierRows)
	case r.engine != nil:
		r.rows = threads * r.op.cpuRows
	default:
		r.rows = threads * r.op.libraryRows
	}
	row := report.Row{
		Panel: report.Panel{Suite: "paillier", Bits: r.key.n.BitLen(), Variant: "op=" + r.op.name, Unit: "items"},
		Count: r.rows * r.op.itemsInRow, Series: r.name, Role: r.role, Device: "CPU",
	}
	s.announce(row)

	var before montgomery.Stats
	trial := measure.Trial{Run: r.once, Check: r.check, Prepare: func(ctx context.Context) error {
		if r.err = r.prepare(ctx); r.err != nil {
			return r.err
		}
		settles := r.op.itemsInRow == 1 && onGPU && r.role == report.Automatic
		for start := time.Now(); r.err == nil && settles && time.Since(start) < p.settle; {
			r.err = cmp.Or(r.once(ctx), r.result.array.Close())
		}
		if r.engine != nil {
			before = r.engine.Stats()
		}
		return r.err
	}}
	if r.engine != nil {
		trial.KernelTime = func() time.Duration { return r.engine.Stats().KernelTime }
	}
	row = s.budget.Row(ctx, row, trial)
	switch err := r.close(); {
	case err != nil:
		row.Note, row.Failed = fmt.Sprintf("FAILED: %v", err), true
	case errors.Is(r.err, montgomery.ErrUnsupported):
		row.Note, row.Failed = fmt.Sprintf("left out: %v", r.err), false
	case r.engine != nil && len(row.Time) > 0:
		row.Device = devicesUsed(before, r.engine.Stats())
	}
	s.add(row)
}
