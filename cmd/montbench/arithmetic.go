package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	// full stands for the count that fills the machine.
	full = 0
	// The most items that a batch may have, and the most bytes in one operand.
	maxCount, maxOperandBytes = 1 << 25, 4 << 30
	// overviewTime leaves the bare command room to end within 30 s.
	overviewTime = 26 * time.Second
)

// grid is what an arithmetic suite measures: every combination of its lists.
type grid struct {
	suite string
	op    montgomery.Operation

	bits, exponentBits                []int
	counts, strategies, moduli, forms []string
	checks                            int
	oneExponent                       bool
	fill, settleTime                  time.Duration
}

func defaultGrid(suite string, op montgomery.Operation) *grid {
	return &grid{
		suite: suite, op: op, bits: []int{1024, 2048, 4096}, exponentBits: []int{0},
		counts: []string{"1", "16", "256", "4096", "full"}, moduli: []string{"each"}, forms: []string{formPacked},
		checks: 32, fill: 400 * time.Millisecond, settleTime: 3 * time.Second,
	}
}

func newOverviewCommand() *cobra.Command {
	g := defaultGrid("modexp", montgomery.OpModExp)
	g.bits, g.moduli, g.counts = []int{2048, 512}, []string{"one"}, []string{"1", "8", "256", "4096", "32768", "full"}
	g.checks, g.fill, g.settleTime = 16, 60*time.Millisecond, 300*time.Millisecond
	if multiprocessors() == 0 {
		g.bits, g.counts = []int{1024, 2048}, []string{"1", "4", "16", "64", "full"}
	}
	cmd := &cobra.Command{
		Use: rootName, Short: "Measure and check batched modular arithmetic",
		Long: "With no command, montbench compares coarse against fine and the rest on whatever\nthis machine has, within 30 seconds.",
	}
	newSuite(cmd, measure.Budget{Time: 40 * time.Millisecond, Limit: 400 * time.Millisecond}, func(ctx context.Context, s *session) error {
		ctx, cancel := context.WithTimeoutCause(ctx, overviewTime, errors.New("out of time; 'montbench modexp' has no deadline"))
		defer cancel()
		return g.run(ctx, s)
	})
	cmd.Args = nil // so cobra suggests the command that was meant
	return cmd
}

func newModExpCommand() *cobra.Command {
	g := defaultGrid("modexp", montgomery.OpModExp)
	cmd := g.command("Time modular exponentiation", "ints, packed or secret (ModExpSecret)")
	cmd.Flags().IntSliceVar(&g.exponentBits, "exponent-bits", g.exponentBits, "lengths of the exponents, where 0 is that of the modulus, or of a square one's root")
	cmd.Flags().BoolVar(&g.oneExponent, "one-exponent", false, "give every item the same exponent, as in Paillier's r^n")
	return cmd
}

func newModMulCommand() *cobra.Command {
	return defaultGrid("modmul", montgomery.OpModMul).command("Time modular multiplication", "ints or packed")
}

func (g *grid) command(short, forms string) *cobra.Command {
	cmd := &cobra.Command{Use: g.suite, Short: short}
	flags := cmd.Flags()
	flags.IntSliceVar(&g.bits, "bits", g.bits, "lengths of the moduli")
	flags.StringSliceVar(&g.counts, "counts", g.counts, "items in a batch: numbers, or full to fill the machine")
	flags.StringSliceVar(&g.strategies, "strategies", nil, strategiesHelp()+" (default: all that this machine has, but gpu-auto and cpu-auto)")
	flags.StringSliceVar(&g.moduli, "modulus", g.moduli, "one for the batch, one for each item, or square: one that is a square")
	flags.StringSliceVar(&g.forms, "form", g.forms, forms)
	flags.IntVar(&g.checks, "check", g.checks, "results of each run to compare with GMP")
	flags.DurationVar(&g.fill, "fill", g.fill, "the predicted time of a full batch on the quickest strategy")
	flags.DurationVar(&g.settleTime, "settle", g.settleTime, "how long auto may run untimed before it has paid for setting up its best kernel")
	return newSuite(cmd, defaultBudget, g.run)
}

// validate checks the flags, and returns the counts as numbers.
func (g *grid) validate() ([]int, error) {
	var counts []int
	for _, word := range g.counts {
		n, err := strconv.Atoi(strings.TrimSpace(word))
		if strings.TrimSpace(word) == "full" {
			n = full
		} else if err != nil || n < 1 || n > maxCount {
			return nil, fmt.Errorf("--counts has %q; it takes full, and whole numbers from 1 to %d", word, maxCount)
		}
		counts = append(counts, n)
	}
	forms := []string{formInts, formPacked}
	if g.op == montgomery.OpModExp {
		forms = append(forms, formSecret)
	}
	err := errors.Join(
		within("--bits", g.bits, 64, montgomery.MaxModulusBits), within("--exponent-bits", g.exponentBits, 0, montgomery.MaxOperandBits),
		within("--check", []int{g.checks}, 2, maxCount), among("--modulus", g.moduli, "one", "each", "square"), among("--form", g.forms, forms...))
	switch {
	case err != nil:
		return nil, err
	case len(g.bits) == 0 || len(counts) == 0 || len(g.moduli) == 0 || len(g.forms) == 0:
		return nil, errors.New("--bits, --counts, --modulus and --form may not be empty")
	case int64(slices.Max(counts))*int64(slices.Max(slices.Concat(g.bits, g.exponentBits))/8) > maxOperandBytes:
		return nil, fmt.Errorf("an operand of %d such numbers is over the limit of %d GiB", slices.Max(counts), maxOperandBytes>>30)
	}
	return counts, nil
}

func (g *grid) run(ctx context.Context, s *session) error {
	counts, err := g.validate()
	if err != nil {
		return err
	}
	return withLineup(s.cards, g.strategies, func(all, chosen lineup) error {
		s.expect(len(g.bits) * len(g.exponentBits) * len(g.moduli) * len(counts) * len(g.forms) * len(chosen))
		for _, bits := range g.bits {
			for _, exponentBits := range g.exponentBits {
				for _, modulus := range g.moduli {
					shape := g.shape(bits, exponentBits, modulus)
					(&sweep{grid: g, bench: bench{s, all, g.settleTime}, chosen: chosen, shape: shape, modulus: modulus}).run(ctx, counts)
				}
			}
		}
		return nil
	})
}

func (g *grid) shape(bits, exponentBits int, modulus string) montgomery.Shape {
	s := montgomery.Shape{
		Operation: g.op, ModulusBits: bits, ExponentBits: exponentBits,
		OneModulus: modulus != "each", SquareModulus: modulus == "square",
	}
	if exponentBits == 0 && g.op == montgomery.OpModExp {
		s.ExponentBits = bits
		if s.SquareModulus {
			s.ExponentBits = bits / 2
		}
	}
	return s
}
