package ops

import (
	"log/slog"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

var widest = batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits}

func open(t testing.TB, config Config) *Engine {
	config.Limits, config.Logger = widest, slog.New(slog.DiscardHandler)
	e, err := Open(config)
	need.Or(t, "gpu", err)
	t.Cleanup(func() { assert.NoError(t, e.Close()) })
	return e
}

func unevenJob(t testing.TB, count, modBits int, expBits func(i int) int) (*batch.Job, []*batch.Group) {
	random, job := bigref.NewGenerator(1), &batch.Job{Out: batch.Column{Ints: make([]*big.Int, count)}}
	for i := range count {
		length := expBits(i)
		m, y := random.Uniform(modBits), random.Uniform(length)
		job.M.Ints = append(job.M.Ints, m.SetBit(m, 0, 1).SetBit(m, modBits-1, 1))
		job.X.Ints, job.Y.Ints = append(job.X.Ints, random.Uniform(modBits)), append(job.Y.Ints, y.SetBit(y, length-1, 1))
	}
	split, err := job.Split(t.Context(), widest)
	require.NoError(t, err)
	return job, split.Groups
}

func checkEvery(t testing.TB, job *batch.Job, stride int) {
	for i := 0; i < job.Len(); i += stride {
		require.Equal(t, new(big.Int).Exp(job.X.Ints[i], job.Y.Ints[i], job.M.Ints[i]).String(), job.Out.Ints[i].String(), "item %d", i)
	}
}

// mostlyShort leaves most of a group with little over half of its longest exponent.
func mostlyShort(i int) int {
	if i%50 == 0 {
		return 128
	}
	return 65 + i%4
}

func TestEvenBatchesAreLeftAlone(t *testing.T) {
	_, groups := unevenJob(t, 2000, 256, func(i int) int { return 128 - i%4 })
	rest, err := open(t, Config{Backend: engine.CPU}).cutUneven(t.Context(), groups)
	require.NoError(t, err)
	assert.True(t, slices.Equal(groups, rest))
}

func TestAnUnevenGroupIsCutIntoBands(t *testing.T) {
	// The lengths are whole words apart, which is all that math/big gains by.
	job, groups := unevenJob(t, 2000, 1024, func(i int) int { return 4 * mostlyShort(i) })
	e := open(t, Config{Backend: engine.CPU})
	bands, err := e.cutUneven(t.Context(), groups)
	require.NoError(t, err)
	require.Len(t, bands, 2)
	assert.Equal(t, []int{40, 512, 1960, 272}, []int{bands[0].Count, bands[0].ExpBits, bands[1].Count, bands[1].ExpBits})
	require.NoError(t, e.runGroups(t.Context(), bands, (*Engine).runGroup))
	checkEvery(t, job, 7)
}

func TestUnevenItemsAmongOthers(t *testing.T) {
	for name, config := range map[string]Config{"CPU": {Backend: engine.CPU}, "emulator": {Backend: engine.CUDA, Strategy: batch.Coarse}} {
		t.Run(name, func(t *testing.T) {
			if config.Backend == engine.CUDA {
				config.Driver = emulator.New(t, emulator.Hopper())
			}
			job, _ := unevenJob(t, 1600, 256, mostlyShort)
			x, y, m := job.X.Ints, job.Y.Ints, job.M.Ints
			x[1], y[2], m[3], m[4] = nil, new(big.Int), big.NewInt(1<<40), big.NewInt(1)
			x[5], y[5] = big.NewInt(2), y[5].Neg(y[5])
			var done int
			job.Progress = func(n, _ int) { done = n }
			failures, err := open(t, config).Run(t.Context(), job)
			require.NoError(t, err)
			assert.Equal(t, []batch.Failure{{Index: 1, Err: batch.ErrNil}}, failures)
			assert.Equal(t, job.Len(), done)
			x[1], job.Out.Ints[1] = new(big.Int), new(big.Int)
			checkEvery(t, job, 1)
		})
	}
}
