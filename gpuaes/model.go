package gpuaes

import (
	"runtime"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/aesgpu"
)

type place int

const (
	onCPU place = iota
	onGPUStaged
	onGPUPinned
)

// route is a mode and where it runs.
type route struct {
	mode  aesgpu.Mode
	place place
}

func (c call) routeOn(gpu *aesgpu.GPU) route {
	if gpu != nil && gpu.IsPinned(c.src) && gpu.IsPinned(c.dst) {
		return route{c.mode, onGPUPinned}
	}
	return route{c.mode, onGPUStaged}
}

// Calls shorter than gpuFrom never gain from a GPU, and those shorter than
// learnFrom say more about caches and clocks than about rates.
const gpuFrom, learnFrom = 256 << 10, 16 << 20

// model predicts a call's time as a latency plus its length over a rate. The
// rates begin as those of costs.go, and follow the calls that are timed.
type model struct {
	mu sync.Mutex
	// rates are in bytes a nanosecond, and on the CPU for each core.
	rates map[route]float64
	// forgone is the time that a GPU would have saved, had it been started.
	forgone time.Duration
}

func newModel() *model {
	m := &model{rates: map[route]float64{}}
	for mode, rate := range coreRates {
		m.rates[route{mode, onCPU}] = rate
		m.rates[route{mode, onGPUStaged}] = stagedRate
		m.rates[route{mode, onGPUPinned}] = pinnedRate
	}
	return m
}

// shape returns a call's fixed cost, and how many cores share it.
func (r route) shape(n int) (latency time.Duration, cores float64) {
	gcm := r.mode == aesgpu.Seal || r.mode == aesgpu.Open
	threads := min(runtime.GOMAXPROCS(0), n/aesgpu.HostPiece)
	if r.place == onCPU {
		if gcm || threads <= 1 {
			return 0, 1
		}
		return wakeTime, float64(threads)
	}
	latency = callTime
	if gcm {
		latency += hashTime
	}
	if r.place == onGPUStaged {
		latency += 2 * wakeTime // a copy each way
	}
	return latency, 1
}

func (m *model) predict(r route, n int) time.Duration {
	latency, cores := r.shape(n)
	return latency + time.Duration(float64(n)/cores/m.rates[r])
}

// prefers reports whether to take a route on the GPU. One that has not been
// started must first have been missed for as long as starting it takes.
func (m *model) prefers(r route, n int, started bool) bool {
	if n < gpuFrom {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	saving := m.predict(route{r.mode, onCPU}, n) - m.predict(r, n)
	if saving > 0 && !started {
		m.forgone += saving
		return m.forgone > startTime
	}
	return saving > 0
}

func (m *model) learn(r route, n int, took time.Duration) {
	if n < learnFrom {
		return
	}
	latency, cores := r.shape(n)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rates[r] += (float64(n)/cores/float64(max(took-latency, took/2, 1)) - m.rates[r]) / 4
}
