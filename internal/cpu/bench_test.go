package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
)

// Race runs the contenders in turn until the benchmark ends, and returns the
// shortest time of each in nanoseconds. Other load then counts against none of them.
func Race(b *testing.B, contenders ...func()) []float64 {
	best := slices.Repeat([]float64{math.Inf(1)}, len(contenders))
	for b.Loop() {
		for i, run := range contenders {
			start := time.Now()
			run()
			best[i] = min(best[i], float64(time.Since(start)))
		}
	}
	b.ReportMetric(0, "ns/op")
	return best
}

// BenchmarkPlan reports each kernel's measured time over its predicted time.
func BenchmarkPlan(b *testing.B) {
	for _, s := range servings {
		for _, modBits := range []int{64, 256, 1024, 2048, 4096, 8192, 32768} {
			for _, expBits := range []int{24, min(modBits, 1<<22/modBits)} {
				if s.op == batch.ModMul && expBits == 24 {
					continue
				}
				for _, c := range []struct{ items, moduli int }{{1, 1}, {32, 1}, {32, 32}} {
					b.Run(fmt.Sprintf("%s/%d/%d/%dof%d", s.name, modBits, expBits, c.moduli, c.items), func(b *testing.B) {
						s.needs.need(b)
						rng, yBits := rand.New(rand.NewPCG(1, 1)), expBits
						if s.op == batch.ModMul {
							yBits = modBits
						}
						g := s.kernel.group(s.op, random(rng, c.items, modBits), random(rng, c.items, yBits), random(rng, c.moduli, modBits))
						o := s.kernel.offer(g.Shape)
						best := Race(b, func() { _ = o.run(b.Context(), g) })[0]
						b.ReportMetric(best/float64(c.items), "ns/item")
						b.ReportMetric(best/o.predicted(), "measured/predicted")
						b.ReportMetric(o.slowness(), "slowness")
					})
				}
			}
		}
	}
}

// BenchmarkThreads reports how many cores' work all threads do, and how many the model expects.
func BenchmarkThreads(b *testing.B) {
	threads := runtime.GOMAXPROCS(0)
	for _, s := range servings {
		if s.op != batch.ModExp {
			continue
		}
		b.Run(s.name, func(b *testing.B) {
			s.needs.need(b)
			const bits, passes = 2048, 6
			rng := rand.New(rand.NewPCG(1, 1))
			x, y, m := random(rng, threads*passes*s.kernel.lanes, bits), random(rng, 1, bits), random(rng, 1, bits)
			g := s.kernel.group(s.op, x, y, m)
			o := s.kernel.offer(g.Shape)
			best := Race(b,
				func() { o.newWorker(b.Context(), g).Run(0, passes*o.lanes) },
				func() { _ = o.run(b.Context(), g) },
				func() { o.predicted() })
			b.ReportMetric(float64(threads)*best[0]/best[1], "cores")
			b.ReportMetric(float64(threads)*o.time*o.slowness()/o.predicted(), "predicted-cores")
			b.ReportMetric(best[1]/o.predicted(), "measured/predicted")
		})
	}
}
