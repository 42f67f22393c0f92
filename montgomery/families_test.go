package montgomery_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
	"github.com/montgpu/montgpu/kernels"
	aeskernels "github.com/montgpu/montgpu/kernels/aes"
	"github.com/montgpu/montgpu/montgomery"
)

// family is the least work that launches every function of one module, and checks the results.
// The module's self-test comes on top, as at any first use.
type family struct {
	module   string
	strategy montgomery.Strategy
	work     func(*testing.T, familyRig)
	// disguise, if not nil, changes what the card says of itself.
	disguise func(*cuda.Device)
}

var families = []family{
	{module: "coarse-256", strategy: montgomery.Coarse, work: onMultiplier},
	{module: "coarse-1536", strategy: montgomery.Coarse, work: onMultiplier},
	{module: "warp-256", strategy: montgomery.Warp, work: onMultiplier},

	{module: "fine-1024", strategy: montgomery.Fine, work: onMultiplier},
	{module: "fine-6144", strategy: montgomery.Fine, work: inTwoBlocks, disguise: asSlowPair},
	{module: "fine-12288", strategy: montgomery.Fine, work: onMultiplier},
	{module: "fine-512-rns", strategy: montgomery.Fine, work: onMultiplier},
	{module: "fine-2560-rns", strategy: montgomery.Fine, work: onMultiplier},
	{module: "fine-4096-rns", strategy: montgomery.Fine, work: onMultiplier, disguise: asAmpere},
	{module: "fine-4096-cluster", strategy: montgomery.Fine, work: onMultiplier},
	{module: "fine-512-tile", strategy: montgomery.Fine, work: onTiles},
	{module: "fine-2048-tile", strategy: montgomery.Fine, work: onTiles},
	{module: "fine-2048-square", strategy: montgomery.Fine, work: onTiles},

	{module: "tensor-512-wgmma", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-3072-wgmma", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-6144-wgmma", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-512-folded", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-3072-folded", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-4096-folded", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-2048-square", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-2048-folded-narrow", strategy: montgomery.Tensor, work: onMultiplier, disguise: asSlow},
	{module: "tensor-4096-square-narrow", strategy: montgomery.Tensor, work: onMultiplier, disguise: asSlow},
	{module: "tensor-6144-square", strategy: montgomery.Tensor, work: onMultiplier},
	{module: "tensor-512-mma", strategy: montgomery.Tensor, work: onMultiplier, disguise: asAmpere},
	{module: "tensor-1536-mma", strategy: montgomery.Tensor, work: onMultiplier, disguise: asAmpere},
	{module: "tensor-512-folded-mma", strategy: montgomery.Tensor, work: onMultiplier, disguise: asAmpere},
	{module: "tensor-1536-folded-mma", strategy: montgomery.Tensor, work: onMultiplier, disguise: asAmpere},
	{module: "tensor-2048-square-mma", strategy: montgomery.Tensor, work: onMultiplier, disguise: asAmpere},
	{module: "tensor-3072-square-mma", strategy: montgomery.Tensor, work: onMultiplier, disguise: asAmpere},
	{module: "moduli-512", strategy: montgomery.Tensor, work: onSecretModuli},
	{module: "convert", strategy: montgomery.Tensor, work: calling(modExp, modExpSecret, vectorExpFixed)},

	{module: "resident-256", strategy: montgomery.Warp, work: calling(vectorMul, vectorExpFixed, secretExpFixed, secretVectorExp, vectorMultiExp, multiExp)},
	{module: "resident-lists", strategy: montgomery.Warp, work: onLists},
	{module: "powers-512", strategy: montgomery.Tensor, work: onTables},
	{module: "powers-512-mma", strategy: montgomery.Tensor, work: onTables, disguise: asAmpere},
	{module: "powers-1536-mma", strategy: montgomery.Tensor, work: onTables, disguise: asAmpere},
	{module: "powers-3072", strategy: montgomery.Tensor, work: onTables},
	{module: "powers-4096", strategy: montgomery.Tensor, work: onTables},

	{module: "even", strategy: montgomery.Warp, work: calling(evenModExp, longEvenModExp)},
	{module: "gcd", work: onLongGCDs},
	{module: "crt", strategy: montgomery.Warp, work: calling(rsaRoots)},
	{module: "paillier", strategy: montgomery.Warp, work: calling(paillierDecryption)},

	{module: "ecm-256", strategy: montgomery.Warp, work: onACurve},
	{module: "ecm-1024", strategy: montgomery.Warp, work: onACurve},
	{module: "ecm-1024-tensor", strategy: montgomery.Tensor, work: onACurve},
	{module: "ecm-3072-tensor", strategy: montgomery.Tensor, work: onACurve},
	{module: "ecm-4096-tensor", strategy: montgomery.Tensor, work: onACurve},
	{module: "rho-86", work: calling(factor)},
	{module: "squarings-256", work: underEverySchedule},
	{module: "squarings-2048", work: underEverySchedule},

	{module: "aes-128", work: inEveryAESMode},
}

// TestEveryKernelFamily is small enough for compute-sanitizer. It uses the emulator only where there is no GPU.
func TestEveryKernelFamily(t *testing.T) {
	catalog := catalogOfModules(t)
	t.Run("catalog", func(t *testing.T) {
		var covered []string
		for _, f := range families {
			require.Contains(t, catalog, f.module)
			covered = append(covered, variantOf(catalog[f.module]))
		}
		for name, m := range catalog {
			assert.Contains(t, covered, variantOf(m), "no row of `families` has a module like %s", name)
		}
	})
	each := func(t *testing.T, driver func(*testing.T) device.Driver) {
		for _, f := range families {
			t.Run(f.module, func(t *testing.T) {
				t.Parallel()
				f.check(t, catalog[f.module], driver(t))
			})
		}
	}
	_, noGPU := device.Find(device.CUDA{}, nil)
	t.Run("GPU", func(t *testing.T) {
		needGPU(t)
		each(t, func(*testing.T) device.Driver { return device.CUDA{} })
	})
	if noGPU == nil || t.Failed() {
		return
	}
	t.Run("emulator", func(t *testing.T) {
		if testing.Short() {
			t.Skip("takes too long for -short")
		}
		each(t, func(t *testing.T) device.Driver { return emulator.New(t, emulator.Hopper()) })
	})
}

// module is one of the arithmetic's or of AES's.
type module interface {
	Recipe() string
	PTX() ([]byte, error)
}

func catalogOfModules(t *testing.T) map[string]module {
	var all []module
	for _, m := range kernels.Modules() {
		all = append(all, m)
	}
	for _, m := range aeskernels.Modules {
		all = append(all, m)
	}
	byName := map[string]module{}
	for _, m := range all {
		name := moduleName.FindStringSubmatch(m.Recipe())
		require.NotNil(t, name, m.Recipe())
		byName[name[1]] = m
	}
	return byName
}

var (
	moduleName   = regexp.MustCompile(`([\w-]+)\.ptx\.gz`)
	functionName = regexp.MustCompile(`\.entry (\w+)`)
)

// switches has the build flags that select code, each with the value above which it does. The others set sizes.
var switches = map[string]int{
	"LANES": 1, "GROUP": 1, "HELD": 0, "PARKED": 0, "SPLIT": 0, "CLUSTER": 1,
	"WGMMA": 0, "FOLDED": 0, "SQUARE": 0, "STAGES": 0, "SPILL": 0, "NARROW": 0,
}

// variantOf returns a module's source, with the switches that are on.
func variantOf(m module) string {
	recipe := strings.Fields(m.Recipe()) // output, architecture, source, flags
	variant := recipe[2]
	for _, flag := range recipe[3:] {
		name, text, _ := strings.Cut(strings.TrimPrefix(flag, "-D"), "=")
		value, _ := strconv.Atoi(text)
		if off, isSwitch := switches[name]; isSwitch && value > off {
			variant += " " + name
		}
	}
	return variant
}

// familyRig is what a family's work runs on.
type familyRig struct {
	name   string
	engine *montgomery.Engine
	driver device.Driver
	card   *smallCard
}

func (f family) check(t *testing.T, m module, driver device.Driver) {
	start := time.Now()
	card := &smallCard{Driver: driver, disguise: f.disguise}
	skipUnlessItRuns(t, f.module, m, card)
	recorder := launches.Record(card)
	f.work(t, familyRig{f.module, openOn(t, recorder, onCUDA(f.strategy)), recorder, card})

	require.Contains(t, recorder.Take(), f.module)
	text, err := m.PTX()
	require.NoError(t, err)
	functions := functionName.FindAllSubmatch(text, -1)
	require.NotEmpty(t, functions)
	all := card.launched()
	for _, function := range functions {
		name := string(function[1])
		assert.True(t, slices.ContainsFunc(all, func(l launch) bool { return l.function == name }), "%s was not launched", name)
	}
	// A parallel test's verdict is printed only at the end, which a slow sanitizer may not reach.
	t.Logf("%s: %d launches in %v", f.module, len(all), time.Since(start).Round(time.Millisecond))
}

func skipUnlessItRuns(t *testing.T, name string, m module, driver device.Driver) {
	devices, err := device.Find(driver, nil)
	require.NoError(t, err)
	version, err := driver.Version()
	require.NoError(t, err)
	k, arithmetic := m.(*kernels.Module)
	if name == "convert" { // one of its functions serves only this
		k = kernels.Powers[multiplierNamed("tensor-512-folded")]
	}
	if arithmetic && (!k.RunsOn(devices[0].Capability(), devices[0].SharedPerBlock) || !k.LoadsUnder(version)) {
		t.Skipf("%s, or its driver, cannot run %v", devices[0].Name, k)
	}
}

// smallCard is a driver whose one card claims to have one multiprocessor, so that few items make large blocks.
// It claims the emulator's clock and times too, so that the engine plans the same launches on a GPU, however slow
// a sanitizer makes that. It notes the launches.
type smallCard struct {
	device.Driver
	disguise func(*cuda.Device)

	mu       sync.Mutex
	launches []launch
}

type launch struct {
	function string
	blocks   int
}

func (c *smallCard) Devices() ([]cuda.Device, error) {
	devices, err := device.Find(c.Driver, []int{0})
	if err != nil {
		return nil, err
	}
	devices[0].Multiprocessors = 1
	devices[0].ClockKHz = emulator.Hopper().ClockKHz
	if c.disguise != nil {
		c.disguise(&devices[0])
	}
	return devices, nil
}

// asAmpere has a newer card pick the kernels for mma.sync.
func asAmpere(d *cuda.Device) {
	if d.Major > 8 {
		d.Major, d.Minor = 8, 0
	}
}

// asSlow has so slow a clock that multiplications outweigh conversions, even with a short exponent.
func asSlow(d *cuda.Device) { d.ClockKHz /= 100 }

// asSlowPair has room for two blocks, and so slow a clock that a short exponent counts as long.
func asSlowPair(d *cuda.Device) {
	d.Multiprocessors = 2
	d.ClockKHz /= 20
}

func (c *smallCard) launched() []launch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.launches)
}

func (c *smallCard) Open(d cuda.Device) (device.Context, error) {
	opened, err := c.Driver.Open(d)
	if err != nil {
		return nil, err
	}
	return &smallContext{opened, c, map[cuda.Function]string{}}, nil
}

// smallContext knows the names of its functions. The card's lock guards them.
type smallContext struct {
	device.Context
	card  *smallCard
	names map[cuda.Function]string
}

func (c *smallContext) Function(m cuda.Module, name string, shared int) (cuda.Function, error) {
	f, err := c.Context.Function(m, name, shared)
	c.card.mu.Lock()
	defer c.card.mu.Unlock()
	c.names[f] = name
	return f, err
}

func (c *smallContext) Elapsed(from, to cuda.Event) (time.Duration, error) {
	took, err := c.Context.Elapsed(from, to)
	return min(took, time.Microsecond), err
}

func (c *smallContext) Launch(s cuda.Stream, l cuda.Launch) error {
	c.card.mu.Lock()
	c.card.launches = append(c.card.launches, launch{c.names[l.Function], l.Blocks})
	c.card.mu.Unlock()
	return c.Context.Launch(s, l)
}
