package cpu

import (
	"runtime"
	"sync"
)

// topology counts the hardware threads that the process may run on, and the cores that they share.
type topology struct{ threads, cores int }

var hostTopology = sync.OnceValue(func() topology {
	threads := runtime.NumCPU()
	return topology{threads: threads, cores: ceilDiv(threads, threadsPerCore())}
})

// capacity returns the work that so many busy goroutines do, in cores. The system gives
// each a core while there are any. A core's second thread then adds only `gain` to it.
func (t topology) capacity(goroutines int, gain float64) float64 {
	busy := min(goroutines, t.threads)
	first := min(busy, t.cores)
	return float64(first) + gain*float64(busy-first)
}
