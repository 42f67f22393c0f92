package montgomery_test

import (
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/montgomery"
)

// BenchmarkFirstCall times a short program, from finding the GPU to one 2048-bit power. A process starts
// the driver only once, so run it alone, with -benchtime=1x. CUDA_CACHE_DISABLE=1 has the kernel compiled too.
func BenchmarkFirstCall(b *testing.B) {
	g := bigref.NewGenerator(1)
	x, y, m := g.Uniform(2047), g.Uniform(2048), g.Modulus(2048)
	start := time.Now()
	needGPU(b)
	e := openOn(b, device.CUDA{}, onCUDA(montgomery.Auto))
	powers, err := e.ModExp(b.Context(), []*big.Int{x}, []*big.Int{y}, []*big.Int{m})
	b.ReportMetric(float64(time.Since(start)), "ns/op")
	require.NoError(b, err)
	require.Zero(b, powers[0].Cmp(x.Exp(x, y, m)))
}
