package gpu

import (
	"context"
	"fmt"
	"math/big"
	"math/bits"
	"math/rand/v2"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/kernels"
)

// kernel is a kernel on a card.
type kernel struct {
	*kernels.Kernel
	run                     cuda.Function
	prepare, encode, decode cuda.Function // for residues
	// wave is how many tasks the card runs at once.
	wave int
	crt  *crt // set only in the copy that one call of Roots has
}

// ready returns a kernel that has passed its self-test.
func (c *card) ready(ctx context.Context, k *kernels.Kernel) (*kernel, error) {
	return setUp(ctx, c, &k.Module, func() (loaded *kernel, err error) {
		loaded = &kernel{Kernel: k}
		if loaded.run, err = c.function(&k.Module, "run"); err != nil {
			return nil, err
		}
		if k.Residues > 0 {
			for name, f := range map[string]*cuda.Function{"prepare": &loaded.prepare, "encode": &loaded.encode, "decode": &loaded.decode} {
				if *f, err = c.function(kernels.Convert, name); err != nil {
					return nil, err
				}
			}
		}
		blocks, err := c.context.Occupancy(loaded.run, k.Threads, k.Shared)
		if err != nil {
			return nil, err
		}
		loaded.wave = max(1, blocks) * c.Multiprocessors * k.Tasks
		return loaded, c.selfTest(loaded)
	})
}

// selfTest holds a few exponentiations against math/big. Every card compiles the
// PTX for itself, so what was tested on one says little about another. A random
// modulus shows most faults, and one of all ones shows those in long carries.
func (c *card) selfTest(k *kernel) error {
	source := rand.New(rand.NewPCG(1, 2))
	random := func() *big.Int {
		words := make([]big.Word, k.Bits/bits.UintSize)
		for i := range words {
			words[i] = big.Word(source.Uint())
		}
		return new(big.Int).SetBits(words)
	}
	one := big.NewInt(1)
	ones, dense := new(big.Int).Sub(new(big.Int).Lsh(one, uint(k.Bits)), one), random()
	dense.SetBit(dense, 0, 1).SetBit(dense, k.Bits-1, 1)
	moduli := []*big.Int{dense, ones}
	if k.Folded {
		moduli = moduli[:1]
	}

	bases := []*big.Int{random(), new(big.Int).Sub(ones, one)}
	exponents := []*big.Int{big.NewInt(0b101101), big.NewInt(0b10011)}
	results := make([]*big.Int, len(bases))
	job := &batch.Job{X: batch.Column{Ints: bases}, Y: batch.Column{Ints: exponents}, M: batch.Column{Ints: moduli}, Out: batch.Column{Ints: results}}
	split, err := job.Split(context.Background(), batch.Limits{Modulus: k.Bits, Exponent: k.Bits})
	if err != nil {
		return err
	}
	g := split.Groups[0]
	if _, err := c.serveWith(context.Background(), k, &run{group: g, waiting: [][]int{g.Items}}); err != nil {
		return err
	}
	for i, got := range results {
		if want := new(big.Int).Exp(bases[i], exponents[i], moduli[i%len(moduli)]); got == nil || got.Cmp(want) != 0 {
			return &device.Fault{Device: c.Ordinal, Kind: device.ErrSelfTest, Cause: fmt.Errorf("%s on %s", k.Name, c.Name)}
		}
	}
	return nil
}
