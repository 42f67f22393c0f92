package mult

import (
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/kernels"
)

// LanesSpeed returns the speed of kernels/words/lanes.cuh, with so many lanes to a number.
func LanesSpeed(bits, lanes int) Speed {
	w := bits / 32
	if lanes == 1 {
		return Speed{Latency: cost.ThreadLatency.At(w), Share: cost.ThreadShare.At(w)}
	}
	return Speed{
		Latency: cost.LanesLatency.At(w) + cost.LanesProducts.At(w)/float64(lanes),
		Share:   cost.LanesShare.At(w) + cost.LaneShare.At(w)*float64(lanes),
	}
}

func warp(k *kernels.Kernel) traits {
	return traits{strategy: batch.Warp, form: words{}, speed: LanesSpeed(k.Bits, k.Threads/k.Items), blockStep: k.Items}
}

func coarse(k *kernels.Kernel) traits {
	// A multiprocessor's four schedulers have a warp each, and wait for the busiest.
	const busyStep = 4 * 32
	t := traits{strategy: batch.Coarse, form: words{}, speed: LanesSpeed(k.Bits, 1), blockStep: k.Items, busyStep: busyStep}
	if k.Local {
		t.speed = Speed{Latency: cost.LocalLatency.At(k.Bits / 32), Share: cost.LocalShare.At(k.Bits / 32)}
	}
	return t
}
