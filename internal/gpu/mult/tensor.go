package mult

import (
	"cmp"
	"fmt"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

var (
	// The primes must suit every modulus, and to try others would tell of a factor.
	errSecretModuli = fmt.Errorf("%w: the %s strategy can hide only one modulus in a batch", batch.ErrUnsupported, batch.Tensor)
	errFoldedModuli = fmt.Errorf("%w: the %s strategy serves a modulus for each item only up to 4096 bits", batch.ErrUnsupported, batch.Tensor)
)

// tensorSlowdown returns how many times as long as on Hopper a multiplication on the tensor cores takes.
func tensorSlowdown(d cuda.Device) float64 {
	hopper := cost.TensorRates[90]
	return 1 - cost.TensorCoreShare + cost.TensorCoreShare*hopper/cmp.Or(cost.TensorRates[d.Capability()], hopper/2)
}

// onTensorCores returns a curve for another card than Hopper, if its square term is the tensor cores'.
func onTensorCores(d cuda.Device, c cost.Curve) cost.Curve {
	c[2] *= tensorSlowdown(d)
	return c
}

func tensor(d cuda.Device, k *kernels.Kernel, systems *rns.Cache) traits {
	curve := cost.TensorResident
	if k.Chunk > 0 {
		curve = cost.TensorRing
	} else if k.Copied {
		curve = cost.TensorCopied
	}
	share := curve.At(k.Residues) * tensorSlowdown(d)
	if k.Square {
		share *= cost.TensorSquare
	}
	if !k.Folded {
		share *= cost.TensorGeneral
	}
	t := traits{
		strategy:       batch.Tensor,
		form:           residues{systems},
		speed:          Speed{Latency: share * min(cost.TensorAlone*float64(k.ItemStep), float64(k.Items)), Share: share},
		blockStep:      k.ItemStep,
		secretSlowdown: min(cost.TensorScan.At(k.Residues), cost.TensorSlowestScan),
	}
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
