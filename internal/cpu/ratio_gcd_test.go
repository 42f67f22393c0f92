package cpu_test

import (
	"fmt"
	"math/big"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

// BenchmarkRatioOfGCD reports a batch's time for each item, and how many
// times as fast that is as loops over math/big and GMP. All three use every core.
func BenchmarkRatioOfGCD(b *testing.B) {
	gmp, err := bigref.GMP()
	need.Or(b, "gmp", err)
	e, items := open(b, montgomery.Auto), 128*runtime.GOMAXPROCS(0)
	for _, bits := range []int{64, 256, 2048, 8192} {
		g := bigref.NewGenerator(1)
		x, m := uniform(g, items, bits-1), oddModuli(g, items, bits)
		for i := range x {
			for gmp.ModInverse(x[i], m[i]) == nil {
				x[i] = g.Uniform(bits - 1)
			}
		}
		packedX, packedM, dst, symbols := pack(x, bits), pack(m, bits), pack(x, bits), make([]int8, items)
		want := make([]*big.Int, items)
		race := func(b *testing.B, ours func() error, onBig, onGMP bigref.PairFunc) {
			loop := func(f bigref.PairFunc) func() {
				return func() {
					require.NoError(b, parallel.For(b.Context(), items, 8, func(lo, hi int) {
						for i := lo; i < hi; i++ {
							want[i] = f(x[i], m[i])
						}
					}))
				}
			}
			best := cpu.Race(b, func() { require.NoError(b, ours()) }, loop(onBig), loop(onGMP))
			b.ReportMetric(best[0]/float64(items), "ns/item")
			b.ReportMetric(best[1]/best[0], "x-math/big")
			b.ReportMetric(best[2]/best[0], "x-GMP")
		}
		b.Run(fmt.Sprint("inverse/bits=", bits), func(b *testing.B) {
			onBig := func(x, m *big.Int) *big.Int { return new(big.Int).ModInverse(x, m) }
			race(b, func() error { return e.ModInversePacked(b.Context(), dst, packedX, packedM) }, onBig, gmp.ModInverse)
			require.Equal(b, pack(want, bits), dst)
		})
		b.Run(fmt.Sprint("gcd/bits=", bits), func(b *testing.B) {
			onBig := func(x, m *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, x, m) }
			race(b, func() error { return e.GCDPacked(b.Context(), dst, packedX, packedM) }, onBig, gmp.GCD)
			require.Equal(b, pack(want, bits), dst)
		})
		b.Run(fmt.Sprint("jacobi/bits=", bits), func(b *testing.B) {
			race(b, func() error { return e.JacobiPacked(b.Context(), symbols, packedX, packedM) }, bigref.Big().Jacobi, gmp.Jacobi)
			for i, symbol := range symbols {
				require.EqualValues(b, want[i].Int64(), symbol)
			}
		})
	}
}
