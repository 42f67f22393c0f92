package montgomery_test

import (
	"bytes"
	"errors"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/montgomery"
)

func openCPU(t testing.TB, config montgomery.Config) *montgomery.Engine {
	config.Backend = montgomery.CPU
	return openOn(t, device.CUDA{}, config)
}

func TestOpenNamesWhatIsWrongWithAConfig(t *testing.T) {
	for cause, config := range map[string]montgomery.Config{
		"Backend(7)":      {Backend: 7},
		"Strategy(-1)":    {Strategy: -1},
		"MemoryLimit":     {MemoryLimit: -1},
		"MaxModulusBits":  {MaxModulusBits: montgomery.MaxModulusBits + 1},
		"MaxExponentBits": {MaxExponentBits: -1},
	} {
		_, err := montgomery.Open(config)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAnEngineThatWasNeverOpenedIsClosed(t *testing.T) {
	for _, e := range []*montgomery.Engine{nil, {}} {
		ctx, three := t.Context(), ints(3)
		_, expErr := e.ModExp(ctx, three, three, three)
		_, multiErr := e.MultiExp(ctx, [][]*big.Int{three}, [][]*big.Int{three}, three)
		_, planErr := e.Plan(montgomery.Shape{Count: 1, ModulusBits: 2})
		m, modulusErr := e.NewModulus(ctx, three[0])
		secretErr := e.ModExpSecret(ctx, pack(three, 1), pack(three, 1), pack(three, 1), pack(three, 1))
		for _, err := range []error{expErr, multiErr, planErr, modulusErr, secretErr} {
			require.ErrorIs(t, err, montgomery.ErrClosed)
			require.ErrorContains(t, err, "Open")
		}
		require.Zero(t, m.Width())
		require.Zero(t, e.Stats())
		require.NoError(t, e.Close())
	}
}

func TestLengths(t *testing.T) {
	e := openCPU(t, montgomery.Config{})
	_, err := e.ModMul(t.Context(), ints(1, 2), ints(1, 2, 3), ints(5))
	require.ErrorIs(t, err, montgomery.ErrInvalid)
	require.ErrorContains(t, err, "2, 3 and 1")
	_, err = e.ModMul(t.Context(), ints(1, 2), nil, ints(5))
	require.ErrorIs(t, err, montgomery.ErrInvalid)

	results, err := e.ModExp(t.Context(), nil, ints(3), ints(5))
	require.NoError(t, err)
	assert.Empty(t, results)
}

func TestBatchErrorListsEveryBadItem(t *testing.T) {
	e := openCPU(t, montgomery.Config{MaxModulusBits: 8, MaxExponentBits: 4})
	results, err := e.ModExp(t.Context(), append(ints(2, 2, 3, 2, 2), nil), ints(15, 1, -1, 16, 1, 1), ints(255, 0, 9, 7, 257, 7))
	requireSame(t, append(ints(128), make([]*big.Int, 5)...), results)

	failed, ok := errors.AsType[*montgomery.BatchError](err)
	require.True(t, ok)
	causes := []error{montgomery.ErrModulus, montgomery.ErrNoInverse, montgomery.ErrTooLarge, montgomery.ErrTooLarge, montgomery.ErrNil}
	require.Len(t, failed.Items, len(causes))
	for i, cause := range causes {
		assert.Equal(t, i+1, failed.Items[i].Index)
		require.ErrorIs(t, failed.Items[i].Err, cause)
		require.ErrorIs(t, err, cause)
	}
	first, _ := errors.AsType[*montgomery.ItemError](err)
	assert.Equal(t, 1, first.Index)
	assert.ErrorContains(t, err, "item 3: the exponent has 5 bits, over the limit of 4; and 2 more")
}

func TestResultsShareNoMemory(t *testing.T) {
	b := newBatch(4, 256, 8)
	results, err := openCPU(t, montgomery.Config{}).ModExp(t.Context(), b.x, b.y, b.m)
	require.NoError(t, err)
	results[0].Lsh(results[0], 200)
	requireSame(t, b.want()[1:], results[1:])
}

func TestBadPackedArgumentsLeaveTheDestinationAlone(t *testing.T) {
	e := openCPU(t, montgomery.Config{MaxExponentBits: 64})
	data := bytes.Repeat([]byte{7}, 16)
	own := func(count, width int) montgomery.Packed {
		return montgomery.Packed{Data: bytes.Repeat([]byte{3}, count*width), Width: width}
	}
	dst := montgomery.Packed{Data: data[:8], Width: 4}
	for cause, operands := range map[string][3]montgomery.Packed{
		"x has a width of 0":       {{}, own(2, 4), own(2, 4)},
		"y has 5 bytes":            {own(2, 4), {Data: make([]byte, 5), Width: 4}, own(2, 4)},
		"dst overlaps x":           {{Data: data[4:12], Width: 4}, own(2, 4), own(2, 4)},
		"dst overlaps m":           {own(2, 4), own(2, 4), {Data: data[:4], Width: 4}},
		"dst has 2 slots for 3":    {own(3, 4), own(1, 4), own(1, 4)},
		"less than m's of 5":       {own(2, 4), own(2, 4), own(1, 5)},
		"the width of y has 72 bi": {own(2, 4), own(2, 9), own(2, 4)},
	} {
		require.ErrorContains(t, e.ModExpSecret(t.Context(), dst, operands[0], operands[1], operands[2]), cause)
		assert.Equal(t, bytes.Repeat([]byte{7}, 16), data)
	}
}

func TestProgressCountsEveryItemOnce(t *testing.T) {
	b, last := newBatch(500, 256, 64), 0
	b.m[7], b.m[9] = nil, big.NewInt(10)
	ctx := montgomery.WithProgress(t.Context(), func(done, total int) {
		assert.Greater(t, done, last)
		assert.Equal(t, 500, total)
		last = done
	})
	_, err := openCPU(t, montgomery.Config{}).ModExp(ctx, b.x, b.y, b.m)
	require.ErrorIs(t, err, montgomery.ErrNil)
	assert.Equal(t, 500, last)
}

func TestPackedCallsDoNotAllocateForEachItem(t *testing.T) {
	const count = 4000
	e, b := openCPU(t, montgomery.Config{}), newBatch(count, 256, 8)
	dst, x, y, m := pack(b.x, 32), pack(b.x, 32), pack(b.y, 1), pack(b.m, 32)
	assert.Less(t, testing.AllocsPerRun(1, func() { require.NoError(t, e.ModExpSecret(t.Context(), dst, x, y, m)) }), count/10.0)
}

func TestConfigRaisesTheLimitOnExponents(t *testing.T) {
	const bits = montgomery.MaxOperandBits + 70
	ctx, x, m := t.Context(), ints(3), []*big.Int{prime127, big.NewInt(1 << 40)}
	y := []*big.Int{bigref.NewGenerator(1).Uniform(bits)}
	y[0].SetBit(y[0], bits-1, 1)
	want := generate(len(m), func(i int) *big.Int { return new(big.Int).Exp(x[0], y[0], m[i]) })
	_, err := openCPU(t, montgomery.Config{}).ModExp(ctx, x, y, m)
	require.ErrorIs(t, err, montgomery.ErrTooLarge)

	check := func(t *testing.T, config montgomery.Config) {
		config.MaxExponentBits = montgomery.MaxLongExponentBits
		e := openOn(t, device.CUDA{}, config)
		got, err := e.ModExp(ctx, x, y, m)
		require.NoError(t, err)
		requireSame(t, want, got)
		got, err = e.MultiExp(ctx, [][]*big.Int{x}, [][]*big.Int{y}, m)
		require.NoError(t, err)
		requireSame(t, want, got)
		z := filled(0, 1, 16)
		require.NoError(t, e.ModExpSecret(ctx, z, pack(x, 1), pack(y, bits/8+1), pack(m[:1], 16)))
		requireSame(t, want[:1], unpack(z))
		r := newRing(t, e, prime127)
		v := r.public(x...)
		r.holds(v.Exp(ctx, v, montgomery.Ints(y...)), v, want[:1])
		assert.LessOrEqual(t, e.Stats().DeviceBytes, config.MemoryLimit)
	}
	t.Run("CPU", func(t *testing.T) { check(t, montgomery.Config{Backend: montgomery.CPU}) })
	t.Run("GPU", func(t *testing.T) {
		needGPU(t)
		check(t, montgomery.Config{Backend: montgomery.CUDA, MemoryLimit: 1 << 20})
	})
}
