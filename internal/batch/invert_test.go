package batch_test

import (
	"context"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
)

func TestInvert(t *testing.T) {
	g := bigref.NewGenerator(1)
	pool := []*big.Int{big.NewInt(1), big.NewInt(3 * 5 * 7), big.NewInt(1 << 40), big.NewInt(1<<61 - 1), g.Modulus(300)}
	for _, n := range []int{0, 1, 2, 3, 7, 129, 1000} {
		mixed := make([]*big.Int, n)
		x := make([]*big.Int, n)
		for i := range x {
			mixed[i] = new(big.Int).Set(pool[i%len(pool)])
			x[i] = g.Hard(i % 400)
			if i%3 == 0 {
				x[i].Neg(x[i])
			}
		}
		for _, m := range [][]*big.Int{mixed, pool[:1], pool[1:2], pool[3:4], pool[4:]} {
			got, err := batch.Invert(t.Context(), x, m)
			require.NoError(t, err)
			require.Len(t, got, n)
			for i := range x {
				require.Equal(t, bigref.Big().ModExp(x[i], big.NewInt(-1), m[i%len(m)]).String(), got[i].String(), "item %d of %d", i, n)
			}
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := batch.Invert(ctx, pool, pool[3:4])
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkInvert(b *testing.B) {
	g, m := bigref.NewGenerator(1), new(big.Int).Lsh(big.NewInt(1), 2203)
	m.Sub(m, big.NewInt(1)) // a prime
	x := make([]*big.Int, 1024)
	for i := range x {
		x[i] = g.Uniform(2200)
	}
	for b.Loop() {
		_, err := batch.Invert(b.Context(), x, []*big.Int{m})
		require.NoError(b, err)
	}
}
