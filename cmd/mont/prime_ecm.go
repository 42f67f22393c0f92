package main

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/montgomery/prime"
)

// ecmFlags holds the flags of mont prime ecm.
type ecmFlags struct {
	curves           prime.Curves
	sigma            int64
	save, checkpoint string
}

func newPrimeECMCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ecm --b1 B1 [FILE]",
		Short: "Look for a factor of each number by elliptic curves",
		Long: `Write "n: factor" or "n: none" for each number in FILE or standard input, of up to
4096 bits (1233 digits). The numbers share the machine. Each stops at its first
curve that finds a factor, which may be composite, and a prime gets no curve.
The curves are those of GMP-ECM's -param 3, from --sigma on.

  Digits of the factor   20     25     30     35    40    45    50
  --b1                   11000  50000  25e4   1e6   3e6   11e6  43e6
` + numbersHelp,
		Example: `  mont prime ecm --b1 11000 2^256+1
  mont prime ecm --b1 11e6 --checkpoint run.json numbers.txt
  mont prime ecm --b1 11e6 --b2 0 --curves 8448 --save stage1.txt number.txt`,
	}
	var f ecmFlags
	addCount(cmd, &f.curves.B1, "b1", 0, "the bound of stage 1")
	addCount(cmd, &f.curves.B2, "b2", 0, "the bound of stage 2, or 0 to skip it (default 100 times B1)")
	addCount(cmd, &f.curves.Count, "curves", 0, "how many curves to try (default: about as many as a factor that suits B1 takes)")
	cmd.Flags().Var(sigmaFlag{count[int64]{&f.sigma}}, "sigma", "the first curve, as 279 or 3:279 (default: random)")
	cmd.Flags().StringVar(&f.save, "save", "", "append each finished curve's stage 1 to `FILE`, for ecm -resume")
	cmd.Flags().StringVar(&f.checkpoint, "checkpoint", "", "keep the run in `FILE` every two minutes and when it stops, and go on from what is there")
	cmd.PreRunE = f.check

	job := &ecmJob{ecmFlags: &f}
	run := onNumbers(cmd, prime.MaxECMBits, job.run).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return job.end(run(cmd, args)) }
	return cmd
}

// sigmaFlag is a count that may name its parametrisation first, as GMP-ECM's does.
type sigmaFlag struct{ count[int64] }

func (f sigmaFlag) Set(text string) error {
	parametrisation, sigma, named := strings.Cut(text, ":")
	if !named {
		return f.count.Set(text)
	}
	if parametrisation != "3" {
		return errors.New("only parametrisation 3 is supported, and the same sigma is another curve there")
	}
	return f.count.Set(sigma)
}

func (f *ecmFlags) check(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	switch {
	case !given("b1"):
		return withHint(usagef("--b1 is needed"), "--b1 11000 suits factors of 20 digits, and --help has more")
	case given("curves") && f.curves.Count < 1:
		return usagef("--curves is not positive")
	case given("sigma") && (f.sigma < 1 || f.sigma > math.MaxUint32):
		return usagef("--sigma is %d; it takes 1 to %d", f.sigma, uint32(math.MaxUint32))
	case sameFile(f.save, f.checkpoint):
		return usagef("--save and --checkpoint name the same file")
	}
	for _, flag := range []string{"save", "checkpoint"} {
		switch name := cmd.Flag(flag).Value.String(); {
		case given(flag) && name == "":
			return usagef("--%s needs the name of a file", flag)
		case sameFile(name, cmd.Flag("output").Value.String()):
			return usagef("--%s and -o name the same file", flag)
		case len(args) > 0 && sameFile(name, args[0]):
			return usagef("--%s names the input", flag)
		}
	}
	if !given("b2") {
		f.curves.B2 = prime.UsualB2 * f.curves.B1
	}
	f.curves.Sigma = uint32(f.sigma)
	if _, err := f.curves.WithDefaults(); err != nil {
		return usageError{err}
	}
	return nil
}

// sameFile reports whether two names are of one file, which need not exist yet.
func sameFile(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	pathA, _ := filepath.Abs(a)
	pathB, _ := filepath.Abs(b)
	return os.SameFile(infoA, infoB) || pathA == pathB
}
