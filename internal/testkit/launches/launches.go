// Package launches lets a test see which kernels a driver has launched, on a GPU or on the emulator.
package launches

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
)

// Recorder is a driver that passes every call on, and notes the module of each launch.
type Recorder struct {
	device.Driver

	mu       sync.Mutex
	launched map[string]bool
}

// Record returns a recorder for a driver.
func Record(driver device.Driver) *Recorder {
	return &Recorder{Driver: driver, launched: map[string]bool{}}
}

// Take returns the names of the modules that have run since it was last called, in order of name.
func (r *Recorder) Take() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer clear(r.launched)
	return slices.Sorted(maps.Keys(r.launched))
}

// TakeFamilies is Take with each name cut at its first dash: "warp" for "warp-2048".
func (r *Recorder) TakeFamilies() []string {
	names := r.Take()
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, "-")
	}
	return slices.Compact(names)
}

// Open returns a context whose launches are noted.
func (r *Recorder) Open(d cuda.Device) (device.Context, error) {
	opened, err := r.Driver.Open(d)
	if err != nil {
		return nil, err
	}
	return &context{opened, r, map[cuda.Module]string{}, map[cuda.Function]string{}}, nil
}

// context knows the names behind its handles. The recorder's lock guards them.
type context struct {
	device.Context
	recorder  *Recorder
	modules   map[cuda.Module]string
	functions map[cuda.Function]string
}

// Load takes the module's name from its recipe, which is the first line: "// ptx/warp-2048.ptx.gz ...".
func (c *context) Load(ptx []byte) (cuda.Module, error) {
	m, err := c.Context.Load(ptx)
	file, _, _ := bytes.Cut(ptx, []byte(".ptx"))
	c.recorder.mu.Lock()
	defer c.recorder.mu.Unlock()
	c.modules[m] = path.Base(string(file))
	return m, err
}

func (c *context) Function(m cuda.Module, name string, shared int) (cuda.Function, error) {
	f, err := c.Context.Function(m, name, shared)
	c.recorder.mu.Lock()
	defer c.recorder.mu.Unlock()
	c.functions[f] = c.modules[m]
	return f, err
}

func (c *context) Launch(s cuda.Stream, l cuda.Launch) error {
	c.recorder.mu.Lock()
	c.recorder.launched[c.functions[l.Function]] = true
	c.recorder.mu.Unlock()
	return c.Context.Launch(s, l)
}
