package mult

import (
	"cmp"
	"fmt"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

var (
	errSecretModuli = fmt.Errorf("%w: above 4096 bits the %s strategy can hide only one modulus in a batch", batch.ErrUnsupported, batch.Tensor)
	errFoldedModuli = fmt.Errorf("%w: at this size the %s strategy serves only one modulus in a batch", batch.ErrUnsupported, batch.Tensor)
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

func tensor(c *card.Card, k *kernels.Kernel, systems *rns.Cache) traits {
	form := residues{systems, repairerOf(c, k)}
	curve, alone := cost.TensorResident, cost.TensorAlone
	switch {
	case k.Narrow:
		curve, alone = cost.TensorNarrow, cost.TensorNarrowAlone
	case k.Chunk > 0:
		curve = cost.TensorRing
	case k.Copied:
		curve = cost.TensorCopied
	}
	share := curve.At(k.Residues) * tensorSlowdown(c.Device)
	if k.Square {
		share *= cost.TensorSquare
	}
	if !k.Folded {
		share *= cost.TensorGeneral
	}
	t := traits{
		strategy:     batch.Tensor,
		form:         form,
		speed:        Speed{Latency: share * min(alone*float64(k.ItemStep), float64(k.Items)), Share: share},
		blockStep:    k.ItemStep,
		dealSlowdown: cost.TensorDealing,
	}
	t.refuses = func(s batch.Shape) error {
		switch {
		case s.OneModulus:
			return nil
		case k.Folded:
			return errFoldedModuli
		case s.SecretModulus() && form.repairer == nil:
			return errSecretModuli
		}
		return nil
	}
	return t
}
