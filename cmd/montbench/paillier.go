package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

const (
	// paillierRows is the default length of a GPU's array.
	paillierRows    = 100_000
	maxPaillierRows = 1 << 20
	// paillierFeatures is the columns of a histogram, and the rows of a matrix.
	paillierFeatures = 20
	paillierBins     = 32
	// paillierChecks is how many results of each run a library decrypts.
	paillierChecks = 4
)

func newPaillierCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "paillier", Short: "Time Paillier's encryption, decryption, histograms and matrix products",
		Long: `Time package paillier, beside a library that does the same work on all cores.
The library decrypts by the CRT, makes separate powers for a matrix, and takes variable time.
`,
	}
	o := &operationSuite{
		checkedFlags: checkedFlags{cmd: cmd},
		series:       []string{"gpu-auto", "cpu-auto", "gmp"},
		// A library's matrix product keeps all its terms, and a ciphertext is twice as long as the key.
		copies: 2 * (paillierFeatures + 4), countFlag: "--rows",
	}
	bits := o.numbers("bits", []int{2048, 3072, 4096}, paillier.MinKeyBits, paillier.MaxKeyBits, "lengths of the keys")
	rows := o.numbers("rows", nil, 0, maxPaillierRows, "ciphertexts in the array (default: 100,000 on a GPU, and fewer on the CPU)")

	keys := map[int]*paillierKey{}
	define := func(name, about string, itemsInRow, eachCore, eachCoreOfLibrary int, work func(paillierArrays) opsWork) operation {
		return operation{
			name: name, about: about, bits: *bits, counts: *rows, fill: fill{paillierRows, eachCore, eachCoreOfLibrary},
			itemsInRow: itemsInRow, settles: itemsInRow == 1,
			at: func(ctx context.Context, host *montgomery.Engine, bits int) (_ trials, err error) {
				if keys[bits] == nil {
					keys[bits], err = newPaillierKey(ctx, host, bits)
				}
				return calculating(bits, paillierChecks, func(in *opsInput) opsWork { return work(paillierArrays{keys[bits], in}) }), err
			},
		}
	}
	return o.command(defaultBudget, 4*time.Second, func() []operation {
		return []operation{
			define("encrypt", "floats from host memory, randomness included; results resident", 1, 64, 8, paillierArrays.encrypt),
			define("encrypt-crt", "the same by the key holder; the library still uses the public key", 1, 64, 8, paillierArrays.encryptByCRT),
			define("decrypt", "resident ciphertexts to floats in host memory", 1, 128, 16, paillierArrays.decrypt),
			define("histogram", "sums by 32 bins for each of 20 features; an item is a ciphertext added", paillierFeatures, 2048, 1024, paillierArrays.histogram),
			define("matrix", "20 rows of signed 32-bit integers times the array; an item is a term", paillierFeatures, 512, 32, paillierArrays.matrix),
		}
	})
}
