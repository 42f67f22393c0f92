package card

import (
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu/cost"
)

// loadedInProcess counts the modules that the process's open cards have loaded. Cards on one
// GPU share its context and the driver's cache, so what one has set up costs another little.
var loadedInProcess = struct {
	sync.Mutex
	modules map[gpuID]map[Module]int
}{modules: map[gpuID]map[Module]int{}}

type gpuID struct {
	driver  device.Driver
	ordinal int
}

// countLoad notes that the card has loaded a module, or with -1 that it has unloaded it.
func (c *Card) countLoad(m Module, change int) {
	loadedInProcess.Lock()
	defer loadedInProcess.Unlock()
	id := gpuID{c.driver, c.Ordinal}
	loaded := loadedInProcess.modules[id]
	if loaded == nil {
		loaded = map[Module]int{}
		loadedInProcess.modules[id] = loaded
	}
	loaded[m] += change
	if loaded[m] == 0 {
		delete(loaded, m)
	}
	if len(loaded) == 0 {
		delete(loadedInProcess.modules, id)
	}
}

// SetupTime predicts how long [SetUp] would take. It is 0 for a module that is ready.
func (c *Card) SetupTime(m Module) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.setups[m]; s != nil && s.ready {
		return 0
	}
	loadedInProcess.Lock()
	defer loadedInProcess.Unlock()
	loaded := loadedInProcess.modules[gpuID{c.driver, c.Ordinal}]
	if loaded[m] > 0 {
		return cost.Reload
	}
	wait := cost.Compile + time.Duration(m.Size())*cost.CompilePerByte
	if len(c.setups) == 0 && len(loaded) == 0 {
		wait += cost.Context
	}
	return wait
}
