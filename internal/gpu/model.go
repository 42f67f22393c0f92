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
	contextTime = 500 * time.Millisecond
	// What the driver takes over a module's PTX, with nothing in its cache.
	compileTime        = 100 * time.Millisecond
	compileTimePerByte = 5 * time.Microsecond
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
		return speed{900 + 5*w + 0.035*w*w*tensorSlowdown, 100 + 3*w + 0.045*w*w*tensorSlowdown}
	case kernels.Tensor:
		residues := float64(k.Residues)
		share := (0.45*residues + 0.008*residues*residues) * tensorSlowdown
		if !k.Folded {
			share *= 1.3
		}
		return speed{share * float64(k.Tasks), share}
	}
	// A multiprocessor makes 30 products a clock, and a warp 8.
	lanes := float64(k.Threads / k.Tasks)
	return speed{w*(8*w/lanes+50) + 200, (2*w*w + 4*w*lanes) / 27}
}

// multiplications returns the time of one multiplication for each of n tasks.
func multiplications(d cuda.Device, k *kernels.Kernel, n int) time.Duration {
	s := speedOf(d, k)
	busiest := min(n, k.Tasks*ceilDiv(ceilDiv(n, k.Tasks), d.Multiprocessors))
	if k.Family == kernels.Tensor {
		busiest = k.Tasks * ceilDiv(busiest, k.Tasks)
	}
	clocks := max(s.latency, s.share*float64(busiest))
	return time.Duration(clocks / float64(d.ClockKHz) * float64(time.Millisecond))
}

// predict returns the time that a card would take over a whole group.
func predict(d cuda.Device, k *kernels.Kernel, s batch.Shape) time.Duration {
	window := bestWindow(k, s)
	count, fixed := bits.TrailingZeros(uint(k.Bits))+3, callTime
	if window > 0 {
		count += 1<<window + (ceilDiv(s.ExpBits, window)-1)*(window+1)
	}
	if k.Family == kernels.Tensor {
		// Conversion is done by single threads, in time that grows with the square of the size.
		fixed += time.Duration(k.Residues*k.Residues) * 40 * time.Nanosecond
	}
	device := time.Duration(count) * multiplications(d, k, s.Count)
	host := time.Duration(float64(s.Count) * float64(3*k.Bits/8) / hostRate * float64(time.Second))
	return fixed + max(device, host) + min(device, host, time.Millisecond)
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
