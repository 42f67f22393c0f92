package montgomery_test

import (
	"context"
	"math/big"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/montgomery"
)

// BenchmarkSmallCallsUnderLoad reports the median times of a one-item ModExp and a one-item step on a
// vector, while 200 goroutines keep a GPU busy: half with large batches, and half with large steps.
func BenchmarkSmallCallsUnderLoad(b *testing.B) {
	needGPU(b)
	const goroutines, items = 200, 20_000
	e, one := openOn(b, device.CUDA{}, onCUDA(montgomery.Warp)), newBatch(1, 2048, 17)
	m, err := e.NewModulus(b.Context(), one.m[0])
	require.NoError(b, err)
	bases, exponent := noise(1, items, 256), noise(2, 1, 32)
	small, large, product := m.NewVector(), m.NewVector(), m.NewVector()
	require.NoError(b, small.Set(b.Context(), montgomery.Ints(one.x...)))
	require.NoError(b, large.Set(b.Context(), montgomery.Public(bases)))

	ctx, stop := context.WithCancel(b.Context())
	var busy sync.WaitGroup
	defer busy.Wait()
	defer stop()
	for i := range goroutines {
		dst, z := filled(0, items, 256), m.NewVector()
		busy.Go(func() {
			var err error
			for err == nil {
				if i%2 == 0 {
					err = e.ModExpPacked(ctx, dst, bases, exponent, pack(one.m, 256))
				} else {
					err = z.Exp(ctx, large, montgomery.Public(exponent))
				}
			}
			assert.ErrorIs(b, err, context.Canceled)
		})
	}

	calls := map[string]func() error{
		"ms/ModExp":     func() error { _, err := e.ModExp(ctx, one.x, one.y, one.m); return err },
		"ms/Vector.Mul": func() error { return product.Mul(ctx, small, small) },
		"ms/Vector.Exp": func() error { return product.Exp(ctx, small, montgomery.Ints(big.NewInt(65537))) },
	}
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, call := range calls {
			start := time.Now()
			require.NoError(b, call())
			times[name] = append(times[name], time.Since(start))
		}
	}
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(1000*all[len(all)/2].Seconds(), name)
	}
}
