package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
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

// BenchmarkMachine reports the time of each machine's operations, and that over the fitted time on the reference processor.
func BenchmarkMachine(b *testing.B) {
	const entries, repeats = 16, 16
	for _, s := range servings {
		if s.op != batch.ModExpSecret || strings.Contains(s.name, "pairs") {
			continue
		}
		name, _, _ := strings.Cut(s.name, "/")
		for _, modBits := range []int{256, 512, 1024, 1536, 2048, 3072, 4096, 8192, 32768} {
			b.Run(fmt.Sprint(name, "/", modBits), func(b *testing.B) {
				s.needs.need(b)
				m, fitted := s.algorithm.newMachine(modBits, 1+entries), s.algorithm.machineCosts(modBits)
				repeated := func(f func()) func() {
					return func() {
						for range repeats {
							f()
						}
					}
				}
				digits := new(mont.Digits)
				best := Race(b,
					repeated(func() { m.Mul(0, 0, 1) }),
					repeated(func() { m.Sqr(0, 0) }),
					repeated(func() { m.Scan(0, 1, entries, digits) }))
				report := func(name string, measured, fitted float64) {
					b.ReportMetric(measured, "ns/"+name)
					b.ReportMetric(measured/fitted, name+"/fitted")
				}
				report("mul", best[0]/repeats, fitted.Mul)
				report("sqr", best[1]/repeats, fitted.Sqr)
				report("entry", best[2]/repeats/entries, fitted.Entry)
			})
		}
	}
}

// BenchmarkEstimate reports each kernel's measured time over its predicted time.
func BenchmarkEstimate(b *testing.B) {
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
						g := s.algorithm.group(s.op, random(rng, c.items, modBits), random(rng, c.items, yBits), random(rng, c.moduli, modBits))
						o := s.algorithm.offer(g.Shape)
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
			x, y, m := random(rng, threads*passes*s.algorithm.lanes, bits), random(rng, 1, bits), random(rng, 1, bits)
			g := s.algorithm.group(s.op, x, y, m)
			o := s.algorithm.offer(g.Shape)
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
