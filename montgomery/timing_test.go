package montgomery_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/cputest"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/montgomery"
)

// timings holds the times of calls on fixed operands, and of those on random ones.
type timings [2][]float64

// welch returns Welch's t and the difference of the means, fixed less random.
// It leaves out the slowest tenth of all calls, which interruptions explain.
func (t timings) welch() (statistic, difference float64) {
	all := slices.Sorted(slices.Values(slices.Concat(t[0], t[1])))
	var means, errors [2]float64
	for class, times := range t {
		times = slices.DeleteFunc(slices.Clone(times), func(x float64) bool { return x > all[len(all)*9/10] })
		n := float64(len(times))
		for _, x := range times {
			means[class] += x / n
		}
		for _, x := range times {
			errors[class] += (x - means[class]) * (x - means[class]) / (n - 1) / n
		}
	}
	difference = means[0] - means[1]
	return difference / math.Sqrt(errors[0]+errors[1]), difference
}

func TestWelch(t *testing.T) {
	statistic, difference := timings{{1, 2, 3, 4, 5, 100}, {3, 4, 5, 6, 7}}.welch()
	require.InDelta(t, -2, difference, 1e-9)
	require.InDelta(t, -2, statistic, 1e-9)
}

var timedOps = map[batch.Op]string{batch.ModExp: "ModExp", batch.ModExpSecret: "ModExpSecret"}

// BenchmarkFixedAgainstRandom looks for a difference in time between the sparsest operands and random ones, in an order
// drawn at random. A t beyond ±4.5 shows one. ModExp is there to show that the method can. The larger counts fill an H100,
// and the largest does so three times in a row.
//
// A full card's clock follows its power, and so its data. The count of clocks tells that from a difference in the work.
func BenchmarkFixedAgainstRandom(b *testing.B) {
	needGPU(b)
	for _, c := range []struct {
		op       batch.Op
		strategy montgomery.Strategy
		bits     int
		counts   []int
	}{
		{batch.ModExpSecret, montgomery.Coarse, 1024, []int{192, 25344}},
		{batch.ModExpSecret, montgomery.Warp, 1024, []int{192, 25344}},
		{batch.ModExpSecret, montgomery.Fine, 1024, []int{1, 192, 4224}},
		{batch.ModExpSecret, montgomery.Tensor, 1024, []int{192, 25344}},
		{batch.ModExpSecret, montgomery.Tensor, 2048, []int{25344, 76032}},
		{batch.ModExp, montgomery.Tensor, 1024, []int{192, 25344}},
	} {
		counter := &clockCounter{Driver: device.CUDA{}}
		e := openOn(b, counter, onCUDA(c.strategy))
		kernel := c.strategy.String()
		if c.bits != 1024 {
			kernel = fmt.Sprint(kernel, "-", c.bits)
		}
		for _, count := range c.counts {
			b.Run(fmt.Sprintf("%s/%s/%d", timedOps[c.op], kernel, count), func(b *testing.B) {
				fixedAgainstRandom(b, e, counter, c.op, c.bits/8, count)
			})
		}
	}
}

// BenchmarkFixedAgainstRandomOnCPU does the same with each multiplier. IFMA and AVX2 take their fine kernels for one item.
func BenchmarkFixedAgainstRandomOnCPU(b *testing.B) {
	cputest.Each(b, func(b *testing.B) {
		e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU})
		require.NoError(b, err)
		defer e.Close()
		for _, op := range []batch.Op{batch.ModExpSecret, batch.ModExp} {
			for _, count := range []int{1, 8} {
				b.Run(fmt.Sprintf("%s/%d", timedOps[op], count), func(b *testing.B) { fixedAgainstRandom(b, e, &clockCounter{}, op, 128, count) })
			}
		}
	})
}

func fixedAgainstRandom(b *testing.B, e *montgomery.Engine, counter *clockCounter, op batch.Op, width, count int) {
	o, dst := operands{filled(0, count, width), filled(0, count, width), filled(0, 1, width)}, filled(0, count, width)
	call := map[batch.Op]func() error{
		batch.ModExp:       func() error { return e.ModExpPacked(b.Context(), dst, o.x, o.y, o.m) },
		batch.ModExpSecret: func() error { return e.ModExpSecret(b.Context(), dst, o.x, o.y, o.m) },
	}[op]
	order, pool := rand.New(rand.NewPCG(1, 1)), noise(1, 2*count+1, width).Data
	var onGPU, onHost, clocks timings
	sample := func() {
		// Both classes are made by the same instructions, which leave the caches alike.
		class := order.IntN(2)
		for _, p := range []montgomery.Packed{o.x, o.y, o.m} {
			random := pool[order.IntN(count*width):]
			for i := 0; i < len(p.Data); i += 8 {
				binary.NativeEndian.PutUint64(p.Data[i:], binary.NativeEndian.Uint64(random[i:])&uint64(-class))
			}
			for i := range p.Len() {
				p.At(i)[0] |= 0x80
			}
		}
		odd(o.m)
		before, start := e.Stats().KernelTime, time.Now()
		require.NoError(b, call())
		onHost[class] = append(onHost[class], time.Since(start).Seconds())
		onGPU[class] = append(onGPU[class], (e.Stats().KernelTime - before).Seconds())
		clocks[class] = append(clocks[class], counter.take())
	}
	sample()
	onGPU, onHost, clocks = timings{}, timings{}, timings{}
	for b.Loop() {
		sample()
	}
	if min(len(onGPU[0]), len(onGPU[1])) < 10 {
		b.Skip("too few calls: raise -benchtime")
	}
	if slices.Max(clocks[1]) > 0 {
		statistic, difference := clocks.welch()
		b.ReportMetric(statistic, "t-clocks")
		b.ReportMetric(difference, "clocks-apart")
		b.ReportMetric(slices.Min(clocks[1]), "clocks")
	}
	for name, t := range map[string]timings{"kernels": onGPU, "call": onHost} {
		if slices.Max(t[1]) == 0 {
			continue // no GPU took part
		}
		statistic, difference := t.welch()
		b.ReportMetric(statistic, "t-"+name)
		b.ReportMetric(1e6*difference, "µs-apart-"+name)
		b.ReportMetric(1e6*slices.Min(t[1]), "µs-"+name)
	}
}
