package mult

import (
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/kernels"
)

// LanesSpeed returns the speed of kernels/words/lanes.cuh, with so many lanes to a number.
func LanesSpeed(bits, lanes int) Speed {
	w, n := float64(bits/32), float64(lanes)
	if lanes == 1 {
		return Speed{Latency: 300 + 12.3*w*w, Share: 1 + 0.067*w*w}
	}
	return Speed{Latency: 500 + w*(20+12*w/n), Share: 2 + w*(0.066*w+0.13*n)}
}

func warp(k *kernels.Kernel) traits {
	return traits{strategy: batch.Warp, form: words{}, speed: LanesSpeed(k.Bits, k.Threads/k.Items), blockStep: k.Items}
}

func coarse(k *kernels.Kernel) traits {
	// A multiprocessor's four schedulers have a warp each, and wait for the busiest.
	const busyStep = 4 * 32
	t := traits{strategy: batch.Coarse, form: words{}, speed: LanesSpeed(k.Bits, 1), blockStep: k.Items, busyStep: busyStep}
	if k.Bits > 1024 { // the operands do not fit in registers
		w := float64(k.Bits / 32)
		t.speed = Speed{Latency: 13.5 * w * w, Share: 0.083 * w * w}
	}
	return t
}
