package mult

import (
	"fmt"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

var (
	// The primes must suit every modulus, and to try others would tell of a factor.
	errSecretModuli = fmt.Errorf("%w: the %s strategy can hide only one modulus in a batch", batch.ErrUnsupported, batch.Tensor)
	errFoldedModuli = fmt.Errorf("%w: folded matrices serve one modulus", batch.ErrUnsupported)
)

// tensorSlowdown returns how many times slower than Hopper's a card's tensor cores are taken to be.
func tensorSlowdown(d cuda.Device) float64 {
	if d.Major < 9 {
		return 2
	}
	return 1
}

func tensor(d cuda.Device, k *kernels.Kernel, systems *rns.Cache) traits {
	primes := float64(k.Residues)
	t := traits{strategy: batch.Tensor, form: residues{systems}}

	// A block may have any number of warpgroups, unless its warps share the streaming of the matrices.
	t.blockStep = 4 * 16
	if k.Streams {
		t.blockStep = k.Tasks
	}

	share := 0.55*primes + 0.0064*primes*primes
	if k.Residues > 72 { // the matrices are streamed on any card
		share = 0.0155 * primes * primes
	}
	share *= tensorSlowdown(d)
	if !k.Folded {
		share *= 1.3
	}
	t.speed = Speed{Latency: share * float64(min(t.blockStep*11/8, k.Tasks)), Share: share}

	// A scan of the table is bound by memory, so only the smallest table pays.
	t.fixedScan = &scan{window: 2, slowdown: min(1.2+0.008*primes, 1.9)}

	t.refuses = func(s batch.Shape) error {
		switch {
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
