package memory

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// Collect runs the garbage collector, and waits for the cleanups that free what it has found to be out of use.
// The program's own cleanups may hold those up, so it waits for a second at the most.
func Collect() {
	runtime.GC()
	queued := metric("/gc/cleanups/queued:cleanups")
	for start := time.Now(); metric("/gc/cleanups/executed:cleanups") < queued && time.Since(start) < time.Second; {
		time.Sleep(100 * time.Microsecond)
	}
}

func metric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func unusedHeap() int64 {
	return metric("/memory/classes/heap/free:bytes") + metric("/memory/classes/heap/released:bytes")
}

// leastGoal is how much may be held outside the heap before that starts a collection.
const leastGoal = 256 << 20

// outside counts the bytes that cleanups would free, on the host or on a GPU, and says at how many to collect next.
var outside struct{ held, goal atomic.Int64 }

// Hold counts bytes that the collector does not see, and that it frees by a cleanup. It collects
// whenever they have doubled, as the runtime does for the heap. [Drop] undoes it.
func Hold(bytes int64) {
	if outside.held.Add(bytes) > max(leastGoal, outside.goal.Load()) {
		Collect()
		outside.goal.Store(2 * outside.held.Load())
	}
}

// Drop undoes [Hold].
func Drop(bytes int64) { outside.held.Add(-bytes) }
