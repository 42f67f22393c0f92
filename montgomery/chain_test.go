package montgomery_test

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

func TestChainStopsAtTheFirstErrorAndClosesItsVectors(t *testing.T) {
	r := newRing(t, openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU}), prime127)
	z, first := r.NewVector(), errors.New("first")
	var scratch *montgomery.Vector
	err := r.Chain(t.Context(), func(do *montgomery.Steps) {
		scratch = do.NewVector()
		do.Set(scratch, montgomery.Ints(ints(2, 3)...))
		do.Square(z, scratch)
		do.Sub(z, z, scratch)
		requireSame(t, ints(2, 6), do.Ints(z))

		do.Call(func(context.Context) error { return first })
		do.Square(z, z)
		do.Gather(z, z, []int{-1})
		require.Nil(t, do.Ints(z))
		require.Nil(t, do.Equal(z, z))
	})
	require.Equal(t, first, err)
	r.holds(nil, z, ints(2, 6))
	require.ErrorIs(t, scratch.Err(), montgomery.ErrClosed)
}

// Paillier's encryption holds 1 + v·n before it needs the most memory, for r^n.
func TestChainExportsNoPlaintextWhenMemoryRunsOut(t *testing.T) {
	const count = 64
	n, one := big.NewInt(1<<61-1), big.NewInt(1)
	random := filled(7, count, 8)
	refusedLate := 0
	for limit := int64(4 << 10); ; limit += limit / 8 {
		require.Less(t, limit, int64(64<<20), "no limit is enough")
		e := openOn(t, emulator.New(t, emulator.Hopper()), montgomery.Config{Backend: montgomery.CUDA, Strategy: montgomery.Warp, MemoryLimit: limit})
		m, err := e.NewModulus(t.Context(), new(big.Int).Mul(n, n))
		if errors.Is(err, montgomery.ErrOutOfMemory) {
			continue
		}
		require.NoError(t, err)
		out, heldPlaintext := filled(0, count, m.Width()), false
		err = m.Chain(t.Context(), func(do *montgomery.Steps) {
			c, factor := do.NewVector(), do.NewVector()
			do.Set(c, montgomery.Secret(filled(5, count, 1)))
			do.Set(factor, montgomery.Ints(n))
			do.Mul(c, c, factor)
			do.Set(factor, montgomery.Ints(one))
			do.Add(c, c, factor)
			do.Call(func(context.Context) error {
				heldPlaintext = true
				return nil
			})
			do.Set(factor, montgomery.Secret(random))
			do.Exp(factor, factor, montgomery.Ints(n))
			do.Mul(c, c, factor)
			do.Bytes(c, out)
		})
		if err == nil {
			break
		}
		require.ErrorIs(t, err, montgomery.ErrOutOfMemory)
		require.Equal(t, len(out.Data), bytes.Count(out.Data, []byte{0}), "with a limit of %d bytes", limit)
		if heldPlaintext {
			refusedLate++
		}
	}
	require.Positive(t, refusedLate, "no limit stopped the chain after it held 1 + v·n")
}
