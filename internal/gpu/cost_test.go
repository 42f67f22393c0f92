package gpu

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu/mult"
)

// leastKernelTime returns the time of a batch's kernels in the quickest of a few runs.
func leastKernelTime(b *testing.B, k *mult.Kernel, g *batch.Group) time.Duration {
	least := time.Hour
	for range 4 {
		before := k.Card.Stats().KernelTime
		runGroupOn(b, k, g)
		least = min(least, k.Card.Stats().KernelTime-before)
	}
	return least
}

// BenchmarkMultiplication gives the figures that package cost is fitted to. From the kernels' times with two lengths of
// exponent, it finds the clocks of one multiplication for each item, and how many of those all the rest takes as long as.
func BenchmarkMultiplication(b *testing.B) {
	const short, long = 256, 1024
	backend := openFirst(b, device.CUDA{})
	for _, k := range backend.catalogs[0].Kernels {
		b.Run(k.Name, func(b *testing.B) {
			loaded, err := ready(b.Context(), k)
			require.NoError(b, err)
			clocks := func(d time.Duration) float64 { return d.Seconds() * 1000 * float64(k.Card.ClockKHz) }
			for _, count := range []int{1, loaded.Wave()} {
				b.Run(fmt.Sprint(count), func(b *testing.B) {
					measure := func(op batch.Op, expBits int) (time, multiplications float64) {
						g := randomPowers(k, op, count, 1, expBits).group(k)
						return clocks(leastKernelTime(b, k, g)), float64(k.LadderMultiplications(g.Shape))
					}
					shortTime, few := measure(batch.ModExp, short)
					longTime, many := measure(batch.ModExp, long)
					each := (longTime - shortTime) / (many - few)
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(each, "clocks")
					b.ReportMetric(clocks(k.Multiplication(count)), "modelled")
					b.ReportMetric(shortTime/each-few, "overhead")
					if k.Refusal(batch.Shape{Op: batch.ModExpSecret, OneModulus: true, Square: true}) == nil {
						secretTime, _ := measure(batch.ModExpSecret, long)
						b.ReportMetric(secretTime/longTime, "secret/public")
					}
				})
			}
		})
	}
}
