package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

// rsaChunk is the most items that batchrsa gives an engine at a time.
const rsaChunk = 1 << 15

func newRSACommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rsa", Short: "Time RSA beside crypto/rsa and openssl speed",
		Long: `Time RSA end to end and with the fault check, beside crypto/rsa on all cores and
openssl speed. The signer's count is that of its callers, its time is the count divided
by the rate, and its note has the latencies. It runs on auto alone, unless others are named.
`,
	}
	o := &operationSuite{
		checkedFlags: checkedFlags{cmd: cmd},
		series:       []string{"auto", "coarse", "warp", "fine", "tensor", "cpu-coarse", "cpu-fine"},
		noLibraries:  " that has no RSA",
		// A ciphertext, its plaintext, and the padded block between them.
		copies: 3, countFlag: "--counts",
	}
	bits := o.numbers("bits", []int{2048, 4096}, batchrsa.MinKeyBits, batchrsa.MaxKeyBits, "lengths of the keys")
	counts := o.numbers("counts", byMachine([]int{1, 256, 4096, 1 << 19}, []int{1, 64, 1024}), 1, maxOpsCount, "ciphertexts in a batch")
	callers := o.numbers("callers", []int{1, 100, 10000}, 0, maxCallers, "concurrent callers of the signer, or 0 for none")
	openssl := cmd.Flags().Bool("openssl", true, "run openssl speed")
	span := cmd.Flags().Duration("span", time.Second, "how long the signer's callers go on")

	keys := map[int]*rsaWork{}
	withKey := func(trial func(w *rsaWork, c *contender, count int) measure.Trial) func(context.Context, *montgomery.Engine, int) (trials, error) {
		return func(_ context.Context, _ *montgomery.Engine, bits int) (_ trials, err error) {
			if keys[bits] == nil {
				keys[bits], err = newRSAWork(bits, slices.Max(orElse(*counts, 1)))
			}
			return func(c *contender, count int) measure.Trial { return trial(keys[bits], c, count) }, err
		}
	}
	return o.command(defaultBudget, 3*time.Second, func() []operation {
		return []operation{
			{
				name: "decrypt-oaep", about: "a batch of 32-byte messages", bits: *bits, counts: *counts, at: withKey((*rsaWork).decryption),
				peers: func(count int) []string {
					if *openssl && (count == 1 || count == slices.Max(*counts)) {
						return []string{"crypto/rsa", "openssl"}
					}
					return []string{"crypto/rsa"}
				},
				planned: func(bits, count int) (montgomery.Shape, int) {
					return primeShape(bits, min(count, rsaChunk)), round.DivUp(count, rsaChunk)
				},
			},
			{
				name: "signer", about: "PSS through the crypto.Signer, by concurrent callers", bits: *bits, counts: *callers,
				series: []string{"auto"}, peers: func(int) []string { return []string{"crypto/rsa"} },
				at: withKey(func(w *rsaWork, c *contender, count int) measure.Trial { return w.signing(c, count, *span) }),
			},
		}
	})
}

// primeShape is the exponentiations for both primes of a key, by which the engine chooses.
func primeShape(keyBits, count int) montgomery.Shape {
	bits := round.DivUp(keyBits, 2)
	return montgomery.Shape{Operation: montgomery.OpModExpSecret, Count: 2 * count, ModulusBits: bits, ExponentBits: bits, OneModulus: true}
}
