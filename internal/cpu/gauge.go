package cpu

import (
	"math"
	"sync"
	"time"
)

// A probe returns a few microseconds of a kernel's work, for one goroutine to repeat.
type probe func() func()

// speed is how a kernel fares on this processor.
type speed struct {
	// slowness returns its time as a multiple of the reference processor's.
	slowness func() float64
	// threadLoss returns the part of a core's work that a second thread does not add: 0 without hyperthreads.
	threadLoss func() float64
}

// speedOf measures with a probe that takes so many nanoseconds on the reference processor.
func speedOf(reference float64, p probe) speed {
	return speed{
		slowness:   gauge(func() float64 { return fastest(p()) / reference }),
		threadLoss: gauge(func() float64 { return measureThreadLoss(p) }),
	}
}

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
