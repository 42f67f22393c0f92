package main

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"os"
	"slices"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/soak"
	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/internal/files/answers"
	"github.com/montgpu/montgpu/montgomery"
)

const mismatchesShown = 5

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE... | verify --soak",
		Short: "Check every back end and strategy against known answers, or under load",
		Long: "verify runs files of known answers through every back end and strategy: BoringSSL's\n" +
			"`Name = hex` records, or a .csv with the columns base, exponent, modulus and result.\n" +
			"With --soak it runs every operation from many goroutines instead, against GMP and Go's libraries.",
	}
	config := soak.Config{Out: os.Stdout, Errors: os.Stderr}
	flags := cmd.Flags()
	strategies := flags.StringSlice("strategies", nil, strategiesHelp())
	soaking := flags.Bool("soak", false, "run every operation from many goroutines, and cancel some calls")
	flags.DurationVar(&config.Duration, "duration", 2*time.Minute, "how long the soak lasts")
	flags.Int64Var(&config.Results, "results", 0, "end the soak once so many are checked, and fail if --duration ends first")
	flags.Int64Var(&config.Distinct, "distinct", 0, "the same for results that differ")
	flags.IntVar(&config.Goroutines, "goroutines", 256, "callers in the soak")
	flags.Uint64Var(&config.Seed, "seed", 1, "seed of the soak's batches")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		switch {
		case *soaking == (len(paths) > 0):
			return errors.New("verify takes either files or --soak")
		case !*soaking && slices.ContainsFunc([]string{"duration", "results", "distinct", "goroutines", "seed"}, flags.Changed):
			return errors.New("--duration, --results, --distinct, --goroutines and --seed go with --soak")
		case config.Duration <= 0:
			return errors.New("--duration must be positive")
		case flags.Changed("results") && config.Results <= 0, flags.Changed("distinct") && config.Distinct <= 0:
			return errors.New("--results and --distinct must be positive")
		}
		if err := within("--goroutines", []int{config.Goroutines}, 1, 1<<16); err != nil {
			return err
		}
		cards := capabilityOf(cmd)
		verify := func(all, chosen lineup) error {
			if !*soaking {
				return failed(verifyFiles(cmd.Context(), cards, paths, chosen))
			}
			// Beside a GPU, engines forced onto the CPU would only take cores from the checks.
			spareCPU := len(*strategies) == 0 && all.named("gpu-auto").absent == nil
			engines := chosen.without(func(c *contender) bool { return c.engine == nil || spareCPU && c.config.Backend == montgomery.CPU })
			if len(engines) == 0 {
				return errors.New("--strategies names no engine to soak")
			}
			return failed(runSoak(cmd.Context(), cards, config, engines))
		}
		ended, err := unlessStuck(cmd.Context(), func() error { return withLineup(cards, *strategies, verify) })
		if !ended {
			return failed(context.Cause(cmd.Context()))
		}
		return err
	}
	return cmd
}

// runSoak gives each engine an AES engine of its back end.
func runSoak(ctx context.Context, cards capability, config soak.Config, engines lineup) (err error) {
	backends := map[montgomery.Backend]gpuaes.Backend{montgomery.AnyBackend: gpuaes.Auto, montgomery.CUDA: gpuaes.CUDA, montgomery.CPU: gpuaes.CPU}
	for _, c := range engines {
		aes, openErr := gpuaes.Open(gpuaes.Config{Backend: backends[c.config.Backend]})
		if openErr != nil {
			return fmt.Errorf("%s: %w", c.name, openErr)
		}
		defer func() { err = errors.Join(err, aes.Close()) }()
		config.Engines = append(config.Engines, soak.Engine{Name: c.name, Arithmetic: c.engine, AES: aes, Forced: c.role == report.Forced})
	}
	printMachine(cards)
	return soak.Run(ctx, config)
}

func verifyFiles(ctx context.Context, cards capability, paths []string, chosen lineup) error {
	files := make([][]answers.Case, len(paths))
	for i, path := range paths {
		err := checkSize(path)
		if err != nil {
			return err
		}
		files[i], err = answers.ReadFile(path, func(line int, text string) {
			fmt.Fprintf(os.Stderr, "montbench: %s: line %d: %s\n", path, line, text)
		})
		if errors.Is(err, answers.ErrNoCases) {
			fmt.Fprintf(os.Stderr, "montbench: skipping %v\n", err)
		} else if err != nil {
			return err
		}
	}
	t := report.NewTable(table.Row{"file", "series", "cases", "right", "wrong", "not served"}, 3, 4, 5, 6)
	var right, wrong int
	for i, cases := range files {
		if len(cases) == 0 {
			continue
		}
		for _, c := range chosen {
			served := slices.DeleteFunc(slices.Clone(cases), func(k answers.Case) bool { return !c.serves(k) })
			lines, err := c.wrongLines(ctx, served)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", paths[i], c.name, err)
			}
			for _, line := range lines[:min(len(lines), mismatchesShown)] {
				fmt.Fprintf(os.Stderr, "%s:%d: %s does not give the file's answer\n", paths[i], line, c.name)
			}
			t.AppendRow(table.Row{paths[i], c.name, len(cases), len(served) - len(lines), len(lines), len(cases) - len(served)})
			right, wrong = right+len(served)-len(lines), wrong+len(lines)
		}
	}
	if right+wrong == 0 {
		return errors.New("there was no case to check")
	}
	printMachine(cards)
	fmt.Printf("%s\n%d right, %d wrong\n", t.Render(), right, wrong)
	if wrong > 0 {
		return fmt.Errorf("%d results differ from the known answers", wrong)
	}
	return nil
}

func printMachine(cards capability) {
	for _, line := range append(describeMachine(cards), "") {
		fmt.Println(line)
	}
}

// serves reports whether a case is within what a forced strategy can do.
func (c *contender) serves(k answers.Case) bool {
	if c.engine == nil {
		return k.M.BitLen() <= montgomery.MaxModulusBits
	}
	_, err := c.engine.Plan(montgomery.Shape{Operation: montgomery.Operation(k.Op), Count: 2, ModulusBits: k.M.BitLen(), ExponentBits: k.Y.BitLen()})
	return !errors.Is(err, montgomery.ErrUnsupported) && !errors.Is(err, montgomery.ErrTooLarge)
}

// wrongLines runs every case on big.Ints, and those without signs packed as well.
func (c *contender) wrongLines(ctx context.Context, cases []answers.Case) ([]int, error) {
	var lines []int
	for _, op := range []montgomery.Operation{montgomery.OpModExp, montgomery.OpModMul} {
		for _, form := range []string{formInts, formPacked} {
			var (
				asked   []answers.Case
				x, y, m []*big.Int
			)
			for _, k := range cases {
				signed := min(k.X.Sign(), k.Y.Sign(), k.M.Sign()) < 0
				if montgomery.Operation(k.Op) == op && (form == formInts || c.engine != nil && !signed) {
					asked, x, y, m = append(asked, k), append(x, k.X), append(y, k.Y), append(m, k.M)
				}
			}
			if len(asked) == 0 {
				continue
			}
			got, err := c.inForm(ctx, op, form, x, y, m)
			wrong, err := mismatches(asked, got, err)
			if err != nil {
				return nil, err
			}
			lines = append(lines, wrong...)
		}
	}
	inverses, err := c.wrongInverses(ctx, cases)
	return slices.Compact(slices.Sorted(slices.Values(append(lines, inverses...)))), err
}

// wrongInverses runs the powers whose exponent is -1 through an engine's ModInverse as well.
func (c *contender) wrongInverses(ctx context.Context, cases []answers.Case) (lines []int, err error) {
	asked := slices.DeleteFunc(slices.Clone(cases), func(k answers.Case) bool { return !k.Inverts() })
	if c.engine == nil || len(asked) == 0 {
		return nil, nil
	}
	var x, m []*big.Int
	for _, k := range asked {
		x, m = append(x, k.X), append(m, k.M)
	}
	got, err := c.engine.ModInverse(ctx, x, m)
	return mismatches(asked, got, err)
}

// mismatches returns the lines of the cases that a call has not answered rightly, or the error that has ended the call.
func mismatches(asked []answers.Case, got []*big.Int, err error) (lines []int, _ error) {
	if _, someFailed := errors.AsType[*montgomery.BatchError](err); err != nil && !someFailed {
		return nil, err
	}
	for i, k := range asked {
		if got[i] == nil || got[i].Cmp(k.Want) != 0 {
			lines = append(lines, k.Line)
		}
	}
	return lines, nil
}

// inForm runs a batch, in which x has a number for each item, in either form.
func (c *contender) inForm(ctx context.Context, op montgomery.Operation, form string, x, y, m []*big.Int) ([]*big.Int, error) {
	if form == formInts {
		return c.onInts(ctx, op, x, y, m)
	}
	moduli := pack(m)
	dst := newPacked(len(x), moduli.Width)
	err := c.onPacked(ctx, op, dst, pack(x), pack(y), moduli)
	results := make([]*big.Int, len(x))
	for i := range results {
		results[i] = number(dst, i)
	}
	return results, err
}
