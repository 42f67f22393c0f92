package engine

import (
	"math"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

func TestWalksPassBetweenTheCPUAndTheGPU(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that a few walks are worth a GPU
	var primes []uint64
	for n := uint64(1<<28 + 1); len(primes) < 400; n += 2 {
		if small.IsPrime(n) {
			primes = append(primes, n)
		}
	}
	for name, c := range map[string]struct {
		backend      Backend
		cold, failed bool
		onGPU        bool
	}{
		"shared":           {backend: Either, onGPU: true},
		"not worth set-up": {backend: Either, cold: true},
		"after a fault":    {backend: Either, failed: true},
		"forced":           {backend: CUDA, cold: true, onGPU: true},
		"forced to fail":   {backend: CUDA, failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			driver := emulator.New(t, emulator.Hopper())
			driver.Hook = func(call string, _ int) error {
				if c.failed && call == "Launch" && driver.Launches(0) > 0 { // the first is the self-test
					return &cuda.Error{Call: call, Code: cuda.CodeLaunchFailed}
				}
				return nil
			}
			e := openForUneven(t, Config{Backend: c.backend, Driver: driver})
			if c.cold {
				e.forgone.Store(0)
			}
			var walks []*small.Walk
			var want []small.Walk
			for i := 0; i < len(primes); i += 2 {
				w := small.NewWalk(small.Uint{Lo: primes[i] * primes[i+1]}, 1<<30)
				walks = append(walks, new(w))
				w.Advance(t.Context(), math.MaxUint64)
				want = append(want, w)
			}
			var stopped atomic.Int64
			err := e.Walk(t.Context(), walks, func(n int) { stopped.Add(int64(n)) })
			if c.failed && c.backend == CUDA {
				require.ErrorIs(t, err, device.ErrContextLost)
				return
			}
			require.NoError(t, err)
			for i, w := range walks {
				require.Equal(t, want[i], *w)
			}
			assert.InDelta(t, len(walks), stopped.Load(), 10)
			assert.Equal(t, c.onGPU, e.Stats().GPUItems > 0)
			assert.Equal(t, c.failed, e.Stats().Fallbacks > 0)
		})
	}
}
