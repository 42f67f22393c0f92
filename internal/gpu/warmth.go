package gpu

import (
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/kernels"
)

// The times of setting up, fitted to an H100.
const (
	contextTime = 500 * time.Millisecond
	// What the driver takes over a module's PTX with nothing in its cache, and over one that is there.
	compileTime        = 100 * time.Millisecond
	compileTimePerByte = 5 * time.Microsecond
	reloadTime         = 10 * time.Millisecond
)

// warmth lists the modules that the process's open cards have loaded. Back ends on one
// GPU share its context and the driver's cache, so what one has set up costs another little.
var warmth = struct {
	sync.Mutex
	modules map[place]map[*kernels.Module]int
}{modules: map[place]map[*kernels.Module]int{}}

type place struct {
	driver  device.Driver
	ordinal int
}

// countLoad notes that the card has loaded a module, or with -1 that it has unloaded it.
func (c *card) countLoad(m *kernels.Module, change int) {
	warmth.Lock()
	defer warmth.Unlock()
	here := place{c.driver, c.Ordinal}
	if warmth.modules[here] == nil {
		warmth.modules[here] = map[*kernels.Module]int{}
	}
	loaded := warmth.modules[here]
	if loaded[m] += change; loaded[m] == 0 {
		delete(loaded, m)
	}
	if len(loaded) == 0 {
		delete(warmth.modules, here)
	}
}

// setupTime predicts how long setUp would take.
func (c *card) setupTime(m *kernels.Module) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.loads[m]; l != nil && l.ready {
		return 0
	}
	warmth.Lock()
	defer warmth.Unlock()
	loaded := warmth.modules[place{c.driver, c.Ordinal}]
	if loaded[m] > 0 {
		return reloadTime
	}
	wait := compileTime + time.Duration(m.Size())*compileTimePerByte
	if len(c.loads) == 0 && len(loaded) == 0 {
		wait += contextTime
	}
	return wait
}
