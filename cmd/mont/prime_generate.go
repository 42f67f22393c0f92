package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// generation holds the flags of mont prime generate.
type generation struct {
	prime.Spec
	count int64
	hex   bool
}

func newPrimeGenerateCommand() *cobra.Command {
	g := &generation{}
	cmd := &cobra.Command{
		Use:   "generate --bits N",
		Short: "Write random primes, one a line",
		Long: `Write random primes, one a line. Those of --bits N have their top two bits set.
Each has its own start from the system's random source. Candidates are tested
in constant time. The sieve that picks them is not hidden from a program that can
watch this one's caches.`,
		Example: "  mont prime generate --bits 2048 --safe\n  mont prime generate --min 1000000 --max 2000000 --count 5",
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return g.check(cmd) },
	}
	flags := cmd.Flags()
	addCount(cmd, &g.Bits, "bits", 0, "the length `N` of the primes")
	flags.String("min", "", "the least `number` of a range, with --max and in place of --bits")
	flags.String("max", "", "the greatest `number` of that range")
	addCount(cmd, &g.count, "count", 1, "write `K` primes")
	flags.BoolVar(&g.Safe, "safe", false, "only primes p for which (p-1)/2 is prime too")
	flags.BoolVar(&g.hex, "hex", false, "write hex, and read --min and --max as hex")
	options := addOptions(cmd)
	options.private = true
	cmd.RunE = options.run(g.run)
	return cmd
}

func (g *generation) check(cmd *cobra.Command) (err error) {
	flags := cmd.Flags()
	for _, end := range []struct {
		flag  string
		value **big.Int
	}{{"min", &g.Min}, {"max", &g.Max}} {
		if flags.Changed(end.flag) == flags.Changed("bits") {
			return usagef("give either --bits, or --min and --max")
		}
		if flags.Changed(end.flag) {
			*end.value, err = numberFlag(cmd, end.flag, g.hex, montgomery.MaxModulusBits)
			if err != nil {
				return err
			}
		}
	}
	switch {
	case g.count < 0:
		return usagef("--count is negative")
	case g.Min == nil && (g.Bits < 2 || g.Bits > montgomery.MaxModulusBits):
		return usagef("--bits is %d; it takes 2 to %d", g.Bits, montgomery.MaxModulusBits)
	case g.Min != nil && g.Min.Cmp(g.Max) > 0:
		return usagef("--min is above --max")
	}
	return nil
}

// run writes the primes in batches that grow for as long as they are quick, so that
// the first come soon, and memory stays bounded.
func (g *generation) run(ctx context.Context, s *session) error {
	engine, err := s.engine()
	if err != nil {
		return err
	}
	defer engine.Close()
	const quick, largest = 500 * time.Millisecond, 1 << 16
	for done, size := int64(0), int64(16); done < g.count; {
		var primes []*big.Int
		start := time.Now()
		s.console.progress(done, g.count)
		s.console.busy(func() {
			ctx := montgomery.WithProgress(ctx, func(found, _ int) { s.console.progress(done+int64(found), g.count) })
			primes, err = prime.Generate(ctx, engine, rand.Reader, g.Spec, int(min(size, g.count-done)))
		})
		if errors.Is(err, prime.ErrNoPrime) && g.Min == nil {
			return fmt.Errorf("no safe prime of %d bits has its top two bits set", g.Bits)
		} else if err != nil {
			return err
		}
		var text []byte
		for _, p := range primes {
			text = append(p.Append(text, radixOf(g.hex)), '\n')
		}
		if err := s.write(text); err != nil {
			return err
		}
		done += int64(len(primes))
		if time.Since(start) < quick {
			size = min(4*size, largest)
		}
	}
	return nil
}
