package montgomery_test

import (
	"context"
	"math/big"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// The memory limit makes several chunks, and the last to be downloaded fails.
func TestAfterAFaultTheCPUDoesOnlyWhatIsUnfinished(t *testing.T) {
	const items = 140
	for name, prepare := range map[string]func(*testing.T, *montgomery.Engine) call{
		"RSA": func(t *testing.T, e *montgomery.Engine) call {
			return rsaCall(t, e, newBatch(items, 1000, 1).x)
		},
		"MultiExp": func(t *testing.T, e *montgomery.Engine) call { return multiExpCall(t, e, items, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "RSA" {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			g := newRig(t, montgomery.Config{Strategy: montgomery.Coarse, MemoryLimit: 400 << 10}, emulator.Hopper())
			run := prepare(t, g.Engine)
			require.NoError(t, run(t.Context()))

			var downloads atomic.Int64
			failAt := int64(0)
			g.setHook(func(call string) error {
				if call == "Download" && downloads.Add(1) == failAt {
					return &cuda.Error{Call: call, Code: codeInvalidValue}
				}
				return nil
			})
			require.NoError(t, run(t.Context()))
			failAt = downloads.Swap(0)

			before := g.Stats()
			require.NoError(t, run(t.Context()))
			onGPU, onCPU := g.Stats().GPUItems-before.GPUItems, g.Stats().CPUItems-before.CPUItems
			assert.Positive(t, onCPU)
			assert.Greater(t, onGPU, onCPU)
			assert.EqualValues(t, items, onGPU+onCPU)
		})
	}
}

func TestMultiExpUsesEveryGPU(t *testing.T) {
	for name, c := range map[string]struct{ count, terms int }{"short products": {100, 2}, "one long product": {1, 3000}} {
		driver := emulator.New(t, emulator.Hopper(), emulator.Small())
		run := multiExpCall(t, openOn(t, driver, onCUDA(montgomery.Auto)), c.count, c.terms)
		require.NoError(t, run(t.Context()))
		before := []int{driver.Launches(0), driver.Launches(1)}
		require.NoError(t, run(t.Context()))
		for ordinal, launches := range before {
			assert.Greater(t, driver.Launches(ordinal), launches, "%s on GPU %d", name, ordinal)
		}
	}
}

func TestACallerChoosesAModulussGPU(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper(), emulator.Hopper(), emulator.Small())
	e, ctx := openOn(t, driver, montgomery.Config{Devices: []int{1, 2}}), t.Context()
	m, err := e.NewModulusOn(ctx, 2, prime127)
	require.NoError(t, err)
	r := ring{Modulus: m, t: t, m: prime127}
	x := r.public(ints(3)...)
	r.holds(x.Exp(ctx, x, montgomery.Ints(big.NewInt(4))), x, ints(81))
	assert.Zero(t, driver.Launches(0)+driver.Launches(1))

	onCPU := openCPU(t, montgomery.Config{})
	for want, m := range map[int]*montgomery.Modulus{2: m, 1: newRing(t, e, prime127).Modulus, 0: newRing(t, onCPU, prime127).Modulus} {
		index, onGPU := m.Device()
		assert.Equal(t, want, index)
		assert.Equal(t, want > 0, onGPU)
	}
	for _, e := range []*montgomery.Engine{e, onCPU} {
		_, err = e.NewModulusOn(ctx, 0, prime127)
		requireFault(t, err, montgomery.ErrNoDevice)
	}
}

// Large batches and large steps hold every stream that they may have, and are stuck there.
func TestASmallStepDoesNotQueueBehindLargeWork(t *testing.T) {
	const bulkStreams, largeStepStreams = 4, 16
	g := newRig(t, onCUDA(montgomery.Coarse), emulator.Hopper())
	r, b := newRing(t, g.Engine, allOnes), newBatch(1, 256, 1)
	small, large := r.public(ints(3)...), r.public(r.residues(200)...)
	steps := func(ctx context.Context) {
		z := r.NewVector()
		require.NoError(t, z.Mul(ctx, small, small))
		r.holds(z.Exp(ctx, z, montgomery.Ints(big.NewInt(2))), z, ints(81))
	}
	steps(t.Context())

	var launches atomic.Int32
	allHeld, stuck := make(chan struct{}), make(chan struct{})
	g.setHook(func(call string) error {
		if call != "Launch" {
			return nil
		}
		n := launches.Add(1)
		if n == bulkStreams+largeStepStreams {
			close(allHeld)
		}
		if n <= bulkStreams+largeStepStreams {
			<-stuck
		}
		return nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	var busy sync.WaitGroup
	for range largeStepStreams + 4 {
		busy.Go(func() { assert.ErrorIs(t, r.NewVector().Square(ctx, large), context.Canceled) })
	}
	for range bulkStreams {
		busy.Go(func() {
			_, err := g.ModMul(ctx, slices.Repeat(b.x, 45_000), b.x, b.m)
			assert.ErrorIs(t, err, context.Canceled)
		})
	}
	<-allHeld
	steps(t.Context())
	cancel()
	busy.Wait()
	close(stuck)
}
