package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

const (
	maxOpenSSLProcesses = 1024
	// maxFactorBits is the longest product of two equal primes that Factor and GNU factor finish in good time.
	maxFactorBits = 128
)

func newPrimeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "prime", Short: "Time primality tests, prime generation and factoring, beside Go, openssl and GNU factor",
		Long: `Time package prime end to end. The other programs get all the cores.
Every search has a start of its own, so its time is random.
`,
	}
	o := &operationSuite{
		checkedFlags: checkedFlags{cmd: cmd},
		series:       byMachine([]string{"auto", "gpu-auto", "cpu-auto"}, []string{"auto"}),
		noLibraries:  "; --baselines runs the other programs",
		// The numbers, and what is kept of each while it is tested or factored.
		copies: 6, countFlag: "--counts",
	}
	bits := o.numbers("bits", []int{byMachine(2048, 1024)}, 16, montgomery.MaxModulusBits, "lengths of the numbers for test, generate and safe")
	factorBits := o.numbers("factor-bits", []int{byMachine(80, 64)}, 16, maxFactorBits, "lengths of the numbers for factor")
	ecmBits := o.numbers("ecm-bits", byMachine([]int{250, 500, 1000, 2000}, []int{250}), 64, prime.MaxECMBits, "lengths of the number for stage1 and ecm")
	counts := o.numbers("counts", nil, 1, maxOpsCount, "numbers or curves in a batch, but for safe (default: a few, and as many as fill this machine)")
	b1 := o.number("b1", 11000, 2, prime.MaxB1, "the bound of stage 1")
	processes := o.number("openssl", min(cores(), maxOpenSSLProcesses), 0, maxOpenSSLProcesses,
		"searches by openssl prime to run at once, of which the first to end counts; 0 for none")
	baselines := cmd.Flags().Bool("baselines", true, "time the other programs too")

	beside := func(peer string) func(int) []string {
		if !*baselines || peer == "openssl" && *processes == 0 {
			return nil
		}
		return func(int) []string { return []string{peer} }
	}
	curves := func(name, about string, b2 int) operation {
		return operation{
			name: name, about: about, settings: fmt.Sprint("b1=", *b1), unit: "curves", settles: true,
			bits: *ecmBits, counts: orElse(*counts, max(512*multiprocessors(), 8*cores())),
			at: func(ctx context.Context, host *montgomery.Engine, bits int) (trials, error) {
				return curveTrials(ctx, host, bits, prime.Curves{B1: int64(*b1), B2: int64(b2)})
			},
		}
	}
	return o.command(measure.Budget{Time: time.Second, Limit: time.Minute}, 2*time.Second, func() []operation {
		return []operation{
			{
				name: "test", about: "random odd numbers, beside ProbablyPrime", peers: beside("math/big"), settles: true,
				bits: *bits, counts: orElse(*counts, byMachine([]int{4096, 1 << 18}, []int{1024})...), at: testTrials,
			},
			{
				name: "generate", about: "beside crypto/rand.Prime", peers: beside("crypto/rand"), settles: true,
				bits: *bits, counts: orElse(*counts, byMachine([]int{1, 64, 2048}, []int{1, 16})...), at: primeSearch{}.trials,
			},
			{
				name: "safe", about: "one safe prime, beside openssl prime", peers: beside("openssl"), settles: true,
				bits: *bits, counts: []int{1}, at: primeSearch{safe: true, opensslProcesses: *processes}.trials,
			},
			{
				name: "factor", about: "products of two primes of equal length, beside GNU factor", peers: beside("GNU factor"), settles: true,
				bits: *factorBits, counts: orElse(*counts, byMachine([]int{1024, 1 << 17}, []int{256})...), at: factorTrials,
			},
			curves("stage1", "elliptic curves modulo a prime", 0),
			curves("ecm", "the same with their stage 2, to 100 times B1", prime.UsualB2**b1),
		}
	})
}
