package ops

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/kernels"
)

// setUpRho has an engine load the kernel for the tests' walks.
func setUpRho(t *testing.T, e *Engine) {
	require.NoError(t, e.gpu.WalkOffer(kernels.Rho[1], make([]*small.Walk, 1), 1, 0).SetUp(t.Context()))
}

func TestWalksPassBetweenTheCPUAndTheGPU(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that a few walks are worth a GPU
	var primes []uint64
	for n := uint64(1<<28 + 1); len(primes) < 400; n += 2 {
		if small.IsPrime(n) {
			primes = append(primes, n)
		}
	}
	for name, c := range map[string]struct {
		backend      engine.Backend
		cold, failed bool
		onGPU        bool
	}{
		"shared":           {backend: engine.Either, onGPU: true},
		"not worth set-up": {backend: engine.Either, cold: true},
		"after a fault":    {backend: engine.Either, failed: true},
		"forced":           {backend: engine.CUDA, cold: true, onGPU: true},
		"forced to fail":   {backend: engine.CUDA, failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			driver := emulator.New(t, emulator.Hopper())
			driver.Hook = func(call string, _ int) error {
				if c.failed && call == "Launch" && driver.Launches(0) > 0 { // the first is the self-test
					return &cuda.Error{Call: call, Code: cuda.CodeLaunchFailed}
				}
				return nil
			}
			e := open(t, Config{Backend: c.backend, Driver: driver})
			if !c.cold {
				setUpRho(t, e)
			}
			var walks []*small.Walk
			var want []small.Walk
			for i := 0; i < len(primes); i += 2 {
				w := small.NewWalk(small.Uint{Lo: primes[i] * primes[i+1]}, 1<<30)
				walks = append(walks, new(w))
				w.Advance(t.Context(), math.MaxUint64)
				want = append(want, w)
			}
			err := e.Walk(t.Context(), walks)
			if c.failed && c.backend == engine.CUDA {
				require.ErrorIs(t, err, device.ErrContextLost)
				return
			}
			require.NoError(t, err)
			for i, w := range walks {
				require.Equal(t, want[i], *w)
			}
			assert.Equal(t, c.onGPU, e.Stats().GPUItems > 0)
			assert.Equal(t, c.failed, e.Stats().Fallbacks > 0)
		})
	}
}
