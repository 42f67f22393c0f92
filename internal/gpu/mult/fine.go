package mult

import (
	"fmt"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

var errFineSecret = fmt.Errorf("%w: above 4096 bits, or 8192 on Hopper, the GPU's %s strategy is not constant time", batch.ErrUnsupported, batch.Fine)

func fine(d cuda.Device, k *kernels.Kernel) traits {
	switch {
	case k.TileBytes > 0:
		return fineOnTiles(d, k)
	case k.Residues > 0:
		return fineOnResidues(d, k)
	}
	w := k.Bits / 32
	speed := Speed{Latency: onTensorCores(d, cost.FineWordsLatency).At(w), Share: cost.FineWordsShare.At(w)}
	if k.Alone {
		speed.Share = speed.Latency
	}
	return traits{
		strategy:   batch.Fine,
		form:       words{},
		speed:      speed,
		blockStep:  1,
		skipsZeros: true,
		refuses: func(s batch.Shape) error {
			if s.Op == batch.ModExpSecret {
				return errFineSecret
			}
			return nil
		},
	}
}

// A card with blocks to spare can give an item two, since x^(high + low) = x^high · x^low. The block
// with the exponent's high digits does every squaring and few multiplications, and the other does
// the remaining multiplications in the same time.

// TwoBlocks returns the bit at which to cut the exponents of a shape, or 0 if two blocks an item would save nothing.
func (k *Kernel) TwoBlocks(s batch.Shape) (cut int) {
	if k.twoBlocksSave(s) == 0 {
		return 0
	}
	return k.window(s) * k.lowDigits(s)
}

// lowDigits returns how many of an exponent's digits make both blocks' work equal.
func (k *Kernel) lowDigits(s batch.Shape) int {
	window := k.window(s)
	return round.DivUp(s.ExpBits, window) * (window + 1) / (window + 2)
}

// twoBlocksSave returns what two blocks an item would save, after the cost of the product.
func (k *Kernel) twoBlocksSave(s batch.Shape) time.Duration {
	if !k.skipsZeros || s.Op != batch.ModExp || 2*s.Count > k.Card.Multiprocessors {
		return 0
	}
	overhead, _, _ := k.form.overhead(k, s)
	spared := time.Duration(k.lowDigits(s)-2*overhead) * k.Multiplication(1)
	return max(0, spared-cost.Chunk-time.Duration(s.Count)*cost.TwoBlocksCut)
}
