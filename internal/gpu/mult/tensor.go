package mult

import (
	"cmp"
	"fmt"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

var (
	// The primes must suit every modulus, and to try others would tell of a factor.
	errSecretModuli = fmt.Errorf("%w: the %s strategy can hide only one modulus in a batch", batch.ErrUnsupported, batch.Tensor)
	errFoldedModuli = fmt.Errorf("%w: the %s strategy serves a modulus for each item only up to 4096 bits", batch.ErrUnsupported, batch.Tensor)
	errNoSquare     = fmt.Errorf("%w: pairs serve only a square modulus", batch.ErrUnsupported)
)

// tensorRates has, by compute capability, the byte products that a multiprocessor's tensor cores make
// in a clock, from NVIDIA's data sheets. They are where the model starts, before it has timed the card.
var tensorRates = map[int]float64{80: 2048, 86: 1024, 87: 2048, 89: 1024, 90: 4096, 103: 4096.0 / 13, 120: 1024}

// tensorSlowdown returns how many times as long as on Hopper a multiplication on the tensor cores takes.
func tensorSlowdown(d cuda.Device) float64 {
	// On Hopper this much of the time is the tensor cores', and the rest the integer pipe's.
	const share = 0.65
	hopper := tensorRates[90]
	return 1 - share + share*hopper/cmp.Or(tensorRates[d.Capability()], hopper/2)
}

func tensor(d cuda.Device, k *kernels.Kernel, systems *rns.Cache) traits {
	primes := float64(k.Residues)
	t := traits{strategy: batch.Tensor, form: residues{systems}, blockStep: k.ItemStep}

	var share float64
	switch {
	case k.Residues <= 72:
		share = 0.45*primes + 0.0067*primes*primes
	case k.Chunk > 0:
		share = 0.0133 * primes * primes
	default: // the whole block copies the matrices
		share = 0.0155 * primes * primes
	}
	share *= tensorSlowdown(d)
	if k.Square {
		share *= 2.25
	}
	if !k.Folded {
		share *= 1.3
	}
	t.speed = Speed{Latency: share * float64(min(t.blockStep*11/8, k.Items)), Share: share}

	// A scan of the table is bound by memory, so only the smallest table pays.
	t.fixedScan = &scan{window: 2, slowdown: min(1.2+0.0045*primes, 1.55)}
	// With rows of 1024 bits, the L1 cache can hold the tables of two small blocks: one for each prime of a key.
	if k.Folded && k.Residues == 36 {
		t.fewBlocks = 2
	}

	t.refuses = func(s batch.Shape) error {
		switch {
		case k.Square && !s.Square:
			return errNoSquare
		case s.OneModulus:
			return nil
		case s.SecretModulus():
			return errSecretModuli
		case k.Folded:
			return errFoldedModuli
		}
		return nil
	}
	return t
}
