package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// ecmCommand holds the flags of mont prime ecm.
type ecmCommand struct {
	curves prime.Curves
	sigma  int64
	save   saveFile
}

func newPrimeECMCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ecm --b1 B1 [FILE]",
		Short: "Look for a factor of each number by elliptic curves",
		Long: `Write "n: factor" or "n: none" for each number in FILE or standard input, of up to
4096 bits. A number's run stops at the first curve that finds a factor, which may
be composite. The curves are those of GMP-ECM's -param 3, from --sigma on.

  Digits of the factor   20     25     30     35    40    45    50
  --b1                   11000  50000  25e4   1e6   3e6   11e6  43e6
` + numbersHelp,
		Example: "  echo 2^256+1 | mont prime ecm --b1 11000\n  mont prime ecm --b1 11e6 --b2 0 --curves 8448 --save stage1.txt number.txt",
	}
	var c ecmCommand
	addCount(cmd, &c.curves.B1, "b1", 0, "the bound of stage 1")
	addCount(cmd, &c.curves.B2, "b2", 0, "the bound of stage 2, or 0 to skip it (default 100 times B1)")
	addCount(cmd, &c.curves.Count, "curves", 0, "how many curves to try (default: about as many as a factor that suits B1 takes)")
	addCount(cmd, &c.sigma, "sigma", 0, "the first curve (default: random)")
	cmd.Flags().StringVar(&c.save.name, "save", "", "append each finished curve's stage 1 to `FILE`, for ecm -resume")
	cmd.PreRunE = c.checkFlags

	run := onNumbers(cmd, prime.MaxECMBits, c.run).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		defer c.save.Close()
		return run(cmd, args)
	}
	return cmd
}

func (c *ecmCommand) checkFlags(cmd *cobra.Command, args []string) (err error) {
	given := cmd.Flags().Changed
	switch {
	case !given("b1"):
		return withHint(usagef("--b1 is needed"), "--b1 11000 suits factors of 20 digits, and --help has more")
	case given("curves") && c.curves.Count < 1:
		return usagef("--curves is not positive")
	case given("sigma") && (c.sigma < 1 || c.sigma > math.MaxUint32):
		return usagef("--sigma is %d; it takes 1 to %d", c.sigma, uint32(math.MaxUint32))
	case given("save") && c.save.name == "":
		return usagef("--save needs the name of a file")
	case c.save.is(cmd.Flag("output").Value.String()):
		return usagef("--save and -o name the same file")
	case len(args) > 0 && c.save.is(args[0]):
		return usagef("--save names the input")
	}
	if !given("b2") {
		c.curves.B2 = prime.UsualB2 * c.curves.B1
	}
	c.curves.Sigma = uint32(c.sigma)
	if c.curves, err = c.curves.WithDefaults(); err != nil {
		return usageError{err}
	}
	return nil
}

// run takes one number at a time, since each fills the machine, and writes its line at once.
func (c *ecmCommand) run(ctx context.Context, s *session, e *montgomery.Engine, source numberSource) error {
	if c.save.name != "" {
		if err := c.save.open(); err != nil {
			return err
		}
		c.curves.Save = c.save.append
	}
	if c.sigma == 0 {
		s.warn("%d curves from sigma %d", c.curves.Count, c.curves.Sigma)
	}
	for {
		lines, readErr := source.Read()
		for _, line := range lines {
			if err := c.runLine(ctx, s, e, source, line); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			s.warnIfEmpty()
			return c.save.Close()
		} else if readErr != nil {
			return readErr
		}
	}
}

func (c *ecmCommand) runLine(ctx context.Context, s *session, e *montgomery.Engine, source numberSource, line rows.Line) (err error) {
	var n *big.Int
	if line.Err == nil {
		n, line.Err = source.parse(line.Text)
	}
	if line.Err == nil && n.Sign() <= 0 {
		line.Err = prime.ErrNotPositive
	}
	s.report([]rows.Line{line})
	if line.Err != nil {
		return s.write([]byte("\n"))
	}
	if n.ProbablyPrime(0) {
		s.warnAt(line.Number, "the number is prime, so no curve will find a factor")
	}

	const parts = 10_000
	var found prime.Find
	s.console.restart(parts)
	ctx = montgomery.WithProgress(ctx, func(done, total int) { s.console.progress(int64(done*parts/total), parts) })
	s.console.busy(func() { found, err = prime.ECM(ctx, e, n, c.curves) })
	if err != nil {
		return err
	}
	answer := "none"
	if found.Factor != nil {
		answer = found.Factor.Text(source.radix)
	}
	if found.Stage > 0 && c.sigma == 0 {
		s.warnAt(line.Number, fmt.Sprintf("found by sigma %d in stage %d", found.Sigma, found.Stage))
	}
	s.hasResult = true
	return s.write(fmt.Appendf(nil, "%s: %s\n", n.Text(source.radix), answer))
}
