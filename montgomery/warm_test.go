package montgomery_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

var warmShape = montgomery.Shape{Operation: montgomery.OpModExpSecret, Count: 3, ModulusBits: 256, ExponentBits: 8, OneModulus: true}

func TestAfterWarmACallSetsUpAndAllocatesNothing(t *testing.T) {
	g := newRig(t, onCUDA(montgomery.Auto), emulator.Hopper())
	require.Zero(t, g.Stats().InUse)
	require.NoError(t, g.Warm(t.Context(), warmShape))
	require.Equal(t, []int{0}, g.Stats().InUse.Indices())
	require.Zero(t, g.Stats().GPUItems)
	g.setHook(func(call string) error {
		assert.NotRegexp(t, "Load|Alloc|New", call)
		return nil
	})
	require.NoError(t, modExpSecret(t, g.Engine)(t.Context()))
	g.hook.Store(nil)
}

func TestWarmSetsUpWhatCallsHaveWanted(t *testing.T) {
	fast := emulator.Hopper()
	fast.ClockKHz *= 1000
	e := openOn(t, emulator.New(t, fast), montgomery.Config{})
	b := newBatch(1, 1024, 1024)
	b.check(t, e)
	require.Zero(t, e.Stats().InUse)
	require.NoError(t, e.Warm(t.Context()))
	plan, err := e.Plan(montgomery.Shape{Count: 1, ModulusBits: 1024, ExponentBits: 1024})
	require.NoError(t, err)
	require.Equal(t, montgomery.CUDA, plan.Backend)
}

func TestWarmKeepsTheFallback(t *testing.T) {
	large := montgomery.Shape{Count: 1000, ModulusBits: 1024, ExponentBits: 64}
	for _, backend := range []montgomery.Backend{montgomery.AnyBackend, montgomery.CUDA} {
		fast := emulator.Hopper()
		fast.ClockKHz *= 1000
		driver := emulator.New(t, fast)
		failAt(driver, "Load", 1, &cuda.Error{Call: "injected", Code: cuda.CodeLaunchFailed})
		e := openOn(t, driver, montgomery.Config{Backend: backend})
		err := e.Warm(t.Context(), large)
		require.Equal(t, []int{0}, e.Stats().Lost.Indices())
		require.Zero(t, e.Stats().InUse)
		if backend == montgomery.CUDA {
			requireFault(t, err, montgomery.ErrContextLost)
		} else {
			require.NoError(t, err)
			newBatch(3, 256, 8).check(t, e)
		}
	}
}

func TestWarmTakesEveryShapeThatPlanDoes(t *testing.T) {
	e := openOn(t, device.CUDA{}, montgomery.Config{Backend: montgomery.CPU})
	require.ErrorIs(t, e.Warm(t.Context(), montgomery.Shape{}), montgomery.ErrInvalid)
	for _, bits := range []int{1, 2, 3, 65, 1024} {
		for _, op := range []montgomery.Operation{montgomery.OpModExp, montgomery.OpModMul, montgomery.OpModExpSecret} {
			for _, one := range []bool{false, true} {
				shape := montgomery.Shape{Operation: op, Count: 9, ModulusBits: bits, ExponentBits: bits - 1, OneModulus: one, SquareModulus: one}
				require.NoError(t, e.Warm(t.Context(), shape), "%+v", shape)
			}
		}
	}
	require.NoError(t, e.Warm(t.Context(), montgomery.Shape{Count: math.MaxInt, ModulusBits: 32768, ExponentBits: 1 << 20}))
}

// The GPU is forced, so that even short work is gathered.
func TestACrowdOfCallersSharesLaunchesAndLeavesNoSecret(t *testing.T) {
	const callers = 200
	slow := emulator.Hopper()
	slow.Delay = 20 * time.Millisecond
	cores := runtime.GOMAXPROCS(2)
	g := newRig(t, onCUDA(montgomery.Auto), slow)
	runtime.GOMAXPROCS(cores)
	run := modExpSecret(t, g.Engine)
	require.NoError(t, run(t.Context()))
	before := g.driver.Launches(0)
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if i%4 == 0 {
				time.AfterFunc(time.Duration(i)*time.Millisecond/4, cancel)
			}
			err := run(ctx)
			assert.True(t, err == nil || i%4 == 0 && errors.Is(err, context.Canceled), err)
		})
	}
	all.Wait()
	require.Less(t, g.driver.Launches(0)-before, callers/4)
	require.NoError(t, g.Close())
	require.False(t, g.freedMark.Load())
}
