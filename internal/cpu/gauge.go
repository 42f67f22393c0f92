package cpu

import (
	"math"
	"sync"
	"time"
)

// gauge returns a function that gives the least of a few measurements. It takes
// them on demand and well apart, so that one busy moment is not believed for ever.
func gauge(measure func() float64) func() float64 {
	const measurements, apart = 5, 100 * time.Millisecond
	var (
		mu    sync.Mutex
		taken int
		last  time.Time
		least = math.Inf(1)
	)
	return func() float64 {
		mu.Lock()
		defer mu.Unlock()
		if taken < measurements && time.Since(last) > apart {
			least, taken, last = min(least, measure()), taken+1, time.Now()
		}
		return least
	}
}

// fastest returns the nanoseconds that f takes when nothing disturbs it. The
// runs are grouped so that a coarse clock can time them.
func fastest(f func()) float64 {
	const samples, sampleTime = 5, 30 * time.Microsecond
	best := math.Inf(1)
	for range samples {
		var runs, elapsed time.Duration
		for start := time.Now(); elapsed < sampleTime; elapsed = time.Since(start) {
			f()
			runs++
		}
		best = min(best, float64(elapsed/runs))
	}
	return best
}
