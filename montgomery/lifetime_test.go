package montgomery_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// A vector of 4 KiB is replaced far more often than the limit has room for.
func TestVectorsThatNothingRefersToAreFreed(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 64 << 10
	e := openOn(t, emulator.New(t, emulator.Hopper()), config)
	r := newRing(t, e, allOnes)
	x := r.public(slices.Repeat(ints(1), 128)...)
	for range 50 {
		sum := r.Modulus.NewVector()
		require.NoError(t, sum.Add(t.Context(), x, x))
		x = sum
	}
	memory.Collect()
	got, err := x.Ints(t.Context())
	require.NoError(t, err)
	requireSame(t, slices.Repeat(ints(1<<50), 128), got)
}

func TestAModulusThatNothingRefersToIsFreedAndWiped(t *testing.T) {
	g := newRig(t, onCUDA(montgomery.Coarse), emulator.Hopper())
	m, err := g.NewModulus(t.Context(), allOnes)
	require.NoError(t, err)
	secret := m.NewVector()
	require.NoError(t, secret.Set(t.Context(), montgomery.Secret(montgomery.Packed{Data: mark, Width: len(mark)})))
	memory.Collect()
	require.True(t, g.driver.Holds(mark))
	require.NoError(t, secret.Square(t.Context(), secret), "a vector keeps its modulus")

	require.Eventually(t, func() bool {
		memory.Collect()
		return g.Stats().DeviceBytes == 0
	}, time.Minute, time.Millisecond)
	require.False(t, g.freedMark.Load())
}

// The report of progress runs on the goroutines that do the work.
func TestAPanicOnAWorkerComesBackAsAnError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	small := onCUDA(montgomery.Coarse)
	small.MemoryLimit = 12 << 10
	for name, c := range map[string]struct {
		engine *montgomery.Engine
		batch  testBatch
	}{
		"cores":  {openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU}), newBatch(400, 512, 512)},
		"chunks": {openOn(t, emulator.New(t, emulator.Hopper(), emulator.Hopper()), small), newBatch(600, 256, 2)},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := montgomery.WithProgress(t.Context(), func(int, int) { panic("broken") })
			for range 10 { // more than a card has queues
				_, err := c.engine.ModExp(ctx, c.batch.x, c.batch.y, c.batch.m)
				require.EqualError(t, err, "internal error: broken")
			}
			c.batch.check(t, c.engine)
		})
	}
}

// So the driver answers a thread in the default mode, for as long as another captures a graph.
func TestAnErrorThatPassesLosesNothing(t *testing.T) {
	const codeCapturing cuda.Code = 900
	g := newRig(t, onCUDA(montgomery.Coarse), emulator.Hopper())
	r := newRing(t, g.Engine, allOnes)
	x, z := r.public(ints(2, 3)...), r.NewVector()
	secret := montgomery.Secret(montgomery.Packed{Data: mark, Width: len(mark)})
	g.setHook(func(call string) error {
		if call == "Wait" || call == "Synchronize" {
			return &cuda.Error{Call: call, Code: codeCapturing}
		}
		return nil
	})
	requireFault(t, z.Set(t.Context(), secret), montgomery.ErrLaunch)
	launched := g.driver.Launches(0)
	for range 100 { // more than a card has queues
		requireFault(t, z.Mul(t.Context(), x, x), montgomery.ErrLaunch)
	}
	g.hook.Store(nil)

	require.NoError(t, z.Mul(t.Context(), x, x))
	require.LessOrEqual(t, g.driver.Launches(0)-launched, 2, "nothing is queued beside a stream that may not be empty")
	got, err := z.Ints(t.Context())
	require.NoError(t, err)
	requireSame(t, ints(4, 9), got)
	require.NoError(t, g.Close())
	require.False(t, g.freedMark.Load())
}

func TestAtTheLimitStaleMemoryMakesRoomAndNotThatInSteadyUse(t *testing.T) {
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 64 << 10
	g := newRig(t, config, emulator.Hopper())
	r := newRing(t, g.Engine, allOnes)
	use := func(items int) { require.NoError(t, r.public(slices.Repeat(ints(1), items)...).Close()) }
	use(400)
	use(1200)
	use(600)
	g.setHook(func(call string) error {
		assert.NotEqual(t, "Alloc", call)
		return nil
	})
	use(1200)
	g.hook.Store(nil)
}
