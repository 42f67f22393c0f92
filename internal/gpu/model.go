package gpu

import (
	"math/bits"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/kernels"
)

// The cost model. Its constants are fitted to an H100, and it scales them by a
// card's clock and number of multiprocessors.
const (
	// callTime is the cost of a chunk that does nothing.
	callTime = 35 * time.Microsecond
	// hostRate is how many bytes a second are packed, copied and unpacked.
	hostRate = 20e9
)

// speed is what a multiplication costs a kernel, in clocks.
type speed struct {
	// latency is the time of one on an idle multiprocessor, and share the time for
	// which one takes up the whole of a busy multiprocessor.
	latency, share float64
}

func speedOf(d cuda.Device, k *kernels.Kernel) speed {
	w := float64(k.Bits / 32)
	// Tensor cores before Hopper's have half its rate or less.
	tensorSlowdown := 1.0
	if d.Major < 9 {
		tensorSlowdown = 2
	}
	switch k.Family {
	case kernels.Fine:
		if residues := float64(k.Residues); residues > 0 {
			return speed{520 + 0.147*residues*residues*tensorSlowdown, 25 + 0.29*residues*residues*tensorSlowdown}
		}
		latency := 1050 + 3.5*w + 0.04*w*w*tensorSlowdown
		if k.Threads > 256 { // registers leave room for one such block
			return speed{latency, 1.07 * latency}
		}
		return speed{latency, 2.9 * float64(k.Threads)}
	case kernels.Tensor:
		residues := float64(k.Residues)
		share := (0.55*residues + 0.0064*residues*residues) * tensorSlowdown
		if k.Residues > 72 { // the matrices are streamed
			share = 0.0155 * residues * residues * tensorSlowdown
		}
		if !k.Folded {
			share *= 1.3
		}
		return speed{share * float64(min(taskStep(k)*11/8, k.Tasks)), share}
	case kernels.Coarse:
		if k.Bits > 1024 { // the operands do not fit in registers
			return speed{13.5 * w * w, 0.083 * w * w}
		}
		return speed{300 + 12.3*w*w, 1 + 0.067*w*w}
	}
	lanes := float64(k.Threads / k.Tasks)
	return speed{500 + w*(20+12*w/lanes), 2 + w*(0.066*w+0.13*lanes)}
}

// taskStep returns the least that a kernel's blocks can differ by, in tasks. Tensor's may have
// any number of warpgroups, unless the warps share the streaming of the matrices.
func taskStep(k *kernels.Kernel) int {
	if k.Family == kernels.Tensor && !k.Streams {
		return 4 * 16
	}
	return k.Tasks
}

// blockTasks returns how many of n tasks a block takes: as few as spread them over the card.
func blockTasks(d cuda.Device, k *kernels.Kernel, n int) int {
	return min(taskStep(k)*ceilDiv(max(n, 1), taskStep(k)*d.Multiprocessors), k.Tasks)
}

// multiplications returns the time of one multiplication for each of n tasks.
func multiplications(d cuda.Device, k *kernels.Kernel, n int) time.Duration {
	s := speedOf(d, k)
	// Work comes in whole blocks, and a multiprocessor's four schedulers wait for the busiest.
	unit := blockTasks(d, k, n)
	if k.Family == kernels.Coarse {
		unit = 4 * 32
	}
	busiest := unit * ceilDiv(n, unit*d.Multiprocessors)
	clocks := max(s.latency, s.share*float64(busiest))
	if k.Family == kernels.Fine && busiest == 1 {
		clocks = s.latency
	}
	return time.Duration(clocks / float64(d.ClockKHz) * float64(time.Millisecond))
}

// seedSteps returns the multiplications with which a kernel enters and leaves Montgomery form.
func seedSteps(k *kernels.Kernel) int {
	if k.Residues > 0 {
		return 2
	}
	return bits.TrailingZeros(uint(k.Bits)) + 3
}

// Tensor multiplies so quickly that its scan of a table is bound by memory, and
// only the smallest table pays.
const scanWindow = 2

func scansInTensor(k *kernels.Kernel, s batch.Shape) bool {
	return k.Family == kernels.Tensor && s.SecretExponent()
}

// costingAsMuch returns the public shape that stands for a secret one with a
// public exponent, or with Tensor's scan.
func costingAsMuch(k *kernels.Kernel, s batch.Shape) batch.Shape {
	if scansInTensor(k, s) {
		slowdown := min(1.2+0.008*float64(k.Residues), 1.9) // fitted to an H100
		s.Op, s.ExpBits = batch.ModExp, int(slowdown*float64(s.ExpBits))
	} else if s.Op == batch.ModExpSecret && s.Public.Exponent {
		s.Op = batch.ModExp
	}
	return s
}

// predict returns the time that a card would take over a whole group.
func predict(d cuda.Device, k *kernels.Kernel, s batch.Shape) time.Duration {
	s = costingAsMuch(k, s)
	window := bestWindow(k, s)
	count, fixed := seedSteps(k), callTime
	if window > 0 {
		count += 1<<window + (ceilDiv(s.ExpBits, window)-1)*(window+1)
	}
	device := time.Duration(count)*multiplications(d, k, s.Count) - halvingSaves(d, k, s)
	if k.Residues > 0 {
		// Conversion is done by single threads, in time that grows with the square of the size.
		square, perItem := float64(k.Residues*k.Residues), 1.45
		if k.Folded {
			perItem = 0.5
		}
		fixed += callTime/2 + time.Duration(35*square)
		if !s.OneModulus {
			fixed += time.Duration(60 * square)
		}
		device += time.Duration(perItem * square * float64(s.Count) / float64(d.Multiprocessors))
	}
	host := time.Duration(float64(s.Count) * float64(3*k.Bits/8) / hostRate * float64(time.Second))
	// The shorter of the two is hidden behind the longer, but for the pipeline's ends and some contention.
	shorter := min(device, host)
	return fixed + max(device, host) + min(shorter, time.Millisecond+shorter/8)
}

// bestWindow returns the digit size that needs the least work, or 0 for ModMul.
func bestWindow(k *kernels.Kernel, s batch.Shape) int {
	const widest = 6
	if s.Op == batch.ModMul {
		return 0
	}
	// What reading one entry costs, as a share of a multiplication.
	var scan float64
	if s.Op == batch.ModExpSecret {
		scan = 80 / float64(k.Bits)
	}
	cost := func(window int) float64 {
		entries := float64(int(1) << window)
		return entries + float64(ceilDiv(s.ExpBits, window)-1)*(float64(window)+1+scan*entries)
	}
	best := 1
	for window := 2; window <= widest; window++ {
		if cost(window) < cost(best) {
			best = window
		}
	}
	return best
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
