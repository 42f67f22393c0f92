package main

import (
	"context"
	"errors"
	"math/big"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

const numbersHelp = `
A row is one number: decimal, hex after 0x, or an expression such as 2^127-1
or 12!+1. A remark begins with # or //.
A header that names its column "number" or "n" lets the file have other columns too.

Results are written one a line, in the order of the rows. A row that fails is
reported with its line number and leaves an empty line.`

var errBelowTwo = errors.New("the number is below 2, so it is neither prime nor composite")

func newPrimeCommand() *cobra.Command {
	return group("prime", "Test, generate and factor", newPrimeTestCommand(), newPrimeGenerateCommand(), newPrimeFactorCommand(), newPrimeECMCommand())
}

// numberSource is the rows of one number each that a command reads.
type numberSource struct {
	*rows.Table
	radix int
}

func (n numberSource) parse(text []byte) (*big.Int, error) {
	var row [1]*big.Int
	err := n.Parse(text, row[:])
	return row[0], err
}

// onNumbers completes a command that reads numbers of up to maxBits bits.
func onNumbers(cmd *cobra.Command, maxBits int, work func(context.Context, *session, *montgomery.Engine, numberSource) error) *cobra.Command {
	format := rows.Format{Columns: []rows.Column{{
		Names: []string{"number", "numbers", "n"}, MaxBits: maxBits,
		Symbols: []string{"candidate", "candidates", "integer", "value", "x", "p", "prime", "primes", "modulus", "composite", "semiprime"},
	}}}
	cmd.Flags().BoolVar(&format.Hex, "hex", false, "read and write all numbers as hex")
	cmd.RunE = addRowOptions(cmd, &format).run(func(ctx context.Context, s *session) error {
		engine, err := s.engine()
		if err != nil {
			return err
		}
		defer engine.Close()
		return work(ctx, s, engine, numberSource{s.table(format), radixOf(format.Hex)})
	})
	return cmd
}

func newPrimeTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [FILE]",
		Short: "Write prime or composite for each number",
		Long: `Write prime or composite for each number in FILE or standard input. Below 2^64
the answer is exact. Above, a composite is called prime with probability at most
2^-128, even if it was made to deceive. --quick and --rounds give up that bound,
and are many times faster on primes.
` + numbersHelp,
		Example: "  mont prime test 561",
	}
	quick := cmd.Flags().Bool("quick", false, "use the Baillie-PSW test, which no composite is known to pass")
	var rounds int
	addCount(cmd, &rounds, "rounds", prime.MaxRounds, "rounds of Miller-Rabin, each of which a composite passes with probability at most 1/4")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case *quick && cmd.Flags().Changed("rounds"):
			return usagef("give either --quick or --rounds")
		case *quick:
			rounds = 0
		case rounds < 1 || rounds > prime.MaxRounds:
			return usagef("--rounds is %d; it takes 1 to %d", rounds, prime.MaxRounds)
		}
		return nil
	}
	return onNumbers(cmd, montgomery.MaxModulusBits, func(ctx context.Context, s *session, e *montgomery.Engine, source numberSource) error {
		return pipeline[*big.Int, bool]{
			parse: func(text []byte) (*big.Int, error) {
				n, err := source.parse(text)
				if err == nil && n.Cmp(big.NewInt(2)) < 0 {
					err = errBelowTwo
				}
				return n, err
			},
			compute: func(ctx context.Context, numbers []*big.Int) ([]bool, error) {
				return prime.TestQuick(ctx, e, numbers, rounds)
			},
			format: func(dst []byte, isPrime bool) []byte {
				if isPrime {
					return append(dst, "prime"...)
				}
				return append(dst, "composite"...)
			},
		}.run(ctx, s, source)
	})
}

// factored is a number with its factors.
type factored struct {
	n *big.Int
	prime.Factorization
}

func (f factored) append(dst []byte, radix int) []byte {
	dst = append(f.n.Append(dst, radix), ':')
	for _, p := range f.Primes {
		dst = p.Append(append(dst, ' '), radix)
	}
	if f.Cofactor != nil {
		dst = f.Cofactor.Append(append(dst, " unfinished:"...), radix)
	}
	return dst
}

func newPrimeFactorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "factor [FILE]",
		Short: "Write the prime factors of each number of up to 4096 bits",
		Long: `Write "n: p q ..." for each number in FILE or standard input, of up to 4096 bits
(1233 digits). By default it finishes every number of up to 38 digits, and gives a
longer one about a minute of two cores. That finds most factors of 25 digits.

--steps sets another budget. Factors of 30 digits take about 3e9, and (bits/512)^2
times that in a number of over 512 bits. If a number's steps run out, its line ends
with "unfinished:" and the composite that is left, and it counts as failed.
` + numbersHelp,
		Example: "  mont prime factor 8051 2^64+1\n  mont prime factor --steps 10^11 hard.txt",
	}
	var steps int64
	addCount(cmd, &steps, "steps", 0, "the most steps for one number, each about two multiplications of up to 512 bits (default 2^30)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if cmd.Flags().Changed("steps") && steps < 1 {
			return usagef("--steps is not positive")
		}
		return nil
	}
	return onNumbers(cmd, prime.MaxECMBits, func(ctx context.Context, s *session, e *montgomery.Engine, source numberSource) error {
		return pipeline[*big.Int, factored]{
			parse: source.parse,
			compute: func(ctx context.Context, numbers []*big.Int) ([]factored, error) {
				return factor(ctx, e, numbers, steps)
			},
			format:  func(dst []byte, f factored) []byte { return f.append(dst, source.radix) },
			partial: prime.ErrUnfinished,
		}.run(ctx, s, source)
	})
}

func factor(ctx context.Context, e *montgomery.Engine, numbers []*big.Int, steps int64) ([]factored, error) {
	factors, err := prime.Factor(ctx, e, numbers, steps)
	if failures, ok := errors.AsType[*montgomery.BatchError](err); ok {
		for i, item := range failures.Items {
			if errors.Is(item.Err, prime.ErrUnfinished) {
				failures.Items[i].Err = withHint(item.Err, "raise --steps: a factor of 30 digits takes about 3e9, and one of 35 digits 3e10, or more above 512 bits")
			}
		}
	}
	results := make([]factored, len(factors))
	for i, f := range factors {
		results[i] = factored{numbers[i], f}
	}
	return results, err
}
