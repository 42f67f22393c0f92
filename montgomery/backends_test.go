package montgomery_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/conformance"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

func openOn(t testing.TB, driver device.Driver, config montgomery.Config) *montgomery.Engine {
	t.Helper()
	e, err := montgomery.OpenOn(config, driver)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Close()) })
	return e
}

func needGPU(t testing.TB) {
	t.Helper()
	_, err := device.Find(device.CUDA{}, nil)
	need.Or(t, "gpu", err)
}

func onCUDA(strategy montgomery.Strategy) montgomery.Config {
	return montgomery.Config{Backend: montgomery.CUDA, Strategy: strategy}
}

// conform runs the suite, and checks that the CPU did nothing.
func conform(t *testing.T, e *montgomery.Engine, o conformance.Options) {
	t.Helper()
	conformance.Run(t, e, o)
	stats := e.Stats()
	assert.Positive(t, stats.GPUItems)
	assert.Zero(t, stats.CPUItems+stats.HostItems)
	assert.Zero(t, stats.Fallbacks)
}

func TestConformanceOnGPU(t *testing.T) {
	needGPU(t)
	for strategy, o := range map[montgomery.Strategy]conformance.Options{
		montgomery.Auto:   {Secret: true},
		montgomery.Coarse: {Secret: true, MaxModulusBits: 8192},
		montgomery.Warp:   {Secret: true},
		montgomery.Fine:   {},
		montgomery.Tensor: {MaxModulusBits: 4096, Items: 300},
	} {
		t.Run(strategy.String(), func(t *testing.T) {
			t.Parallel()
			o.AllClasses = true
			if testing.Short() {
				o.Sizes, o.MaxExponentBits, o.Items = []int{256, 1024, 2048, 4096}, 12, 5
			}
			conform(t, openOn(t, device.CUDA{}, onCUDA(strategy)), o)
		})
	}
}

// slowClock has the cost model take a GPU for so slow that only its multiplications count, and launches are cut short.
type slowClock struct{ device.Driver }

func (d slowClock) Devices() ([]cuda.Device, error) {
	devices, err := d.Driver.Devices()
	for i := range devices {
		devices[i].ClockKHz /= 1000
	}
	return devices, err
}

// TestConformanceOnGPU leaves Fine's secrets out, since it hides none above 4096 bits.
func TestConformanceOfFineOnResidues(t *testing.T) {
	needGPU(t)
	o := conformance.Options{MaxModulusBits: 4096, AllClasses: true, Secret: true}
	if testing.Short() {
		o.Sizes, o.MaxExponentBits, o.Items = []int{1024}, 12, 5
	}
	t.Run("whole", func(t *testing.T) { conform(t, openOn(t, device.CUDA{}, onCUDA(montgomery.Fine)), o) })
	t.Run("cut into launches", func(t *testing.T) {
		o.MaxExponentBits = 300
		conform(t, openOn(t, slowClock{device.CUDA{}}, onCUDA(montgomery.Fine)), o)
	})
}

// The sizes are chosen so that every branch that a build flag selects is compiled at least once.
func TestConformanceOnEmulator(t *testing.T) {
	for name, c := range map[string]struct {
		card     emulator.Card
		strategy montgomery.Strategy
		options  conformance.Options
	}{
		"auto":         {emulator.Hopper(), montgomery.Auto, conformance.Options{Sizes: []int{256}, Secret: true}},
		"coarse":       {emulator.Hopper(), montgomery.Coarse, conformance.Options{Sizes: []int{256, 1536}, Secret: true}},
		"warp":         {emulator.Hopper(), montgomery.Warp, conformance.Options{Sizes: []int{256, 768, 2560}, Secret: true}},
		"fine":         {emulator.Hopper(), montgomery.Fine, conformance.Options{Sizes: []int{256, 512, 2048}, Items: 5, Secret: true}},
		"tensor":       {emulator.Hopper(), montgomery.Tensor, conformance.Options{Sizes: []int{512}}},
		"small/fine":   {emulator.Small(), montgomery.Fine, conformance.Options{Sizes: []int{1024}, Items: 3}},
		"small/tensor": {emulator.Small(), montgomery.Tensor, conformance.Options{Sizes: []int{512}}},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "auto" {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			c.options.MaxExponentBits = 12
			if c.options.Items == 0 {
				c.options.Items = 11
			}
			conform(t, openOn(t, emulator.New(t, c.card), onCUDA(c.strategy)), c.options)
		})
	}
}
