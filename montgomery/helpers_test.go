package montgomery_test

import (
	"math/big"
	"math/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

// testBatch is seeded exponentiations with odd moduli.
type testBatch struct{ x, y, m []*big.Int }

func newBatch(count, modBits, expBits int) testBatch {
	source := rand.New(rand.NewSource(int64(count + modBits + expBits)))
	odd := func(bits int) *big.Int {
		n := new(big.Int).Rand(source, new(big.Int).Lsh(big.NewInt(1), uint(bits)))
		return n.SetBit(n, 0, 1).SetBit(n, bits-1, 1)
	}
	var b testBatch
	for range count {
		b.x, b.y, b.m = append(b.x, odd(modBits)), append(b.y, odd(expBits)), append(b.m, odd(modBits))
	}
	return b
}

func (b testBatch) want() []*big.Int {
	results := make([]*big.Int, len(b.x))
	for i := range results {
		m := b.m[i%len(b.m)]
		results[i] = new(big.Int).Exp(new(big.Int).Mod(b.x[i], m), b.y[i], m)
	}
	return results
}

func (b testBatch) check(t *testing.T, e *montgomery.Engine) {
	t.Helper()
	got, err := e.ModExp(t.Context(), b.x, b.y, b.m)
	require.NoError(t, err)
	requireSame(t, b.want(), got)
}

func requireSame(t *testing.T, want, got []*big.Int) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		require.Equal(t, want[i].String(), got[i].String(), "item %d", i)
	}
}

func ints(values ...int64) []*big.Int {
	numbers := make([]*big.Int, len(values))
	for i, v := range values {
		numbers[i] = big.NewInt(v)
	}
	return numbers
}

func pack(numbers []*big.Int, width int) montgomery.Packed {
	p := montgomery.Packed{Data: make([]byte, len(numbers)*width), Width: width}
	for i, n := range numbers {
		n.FillBytes(p.At(i))
	}
	return p
}
