package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// Two hardware threads may share a core. Virtual machines often hide that, and what it costs
// depends on the code, so each kernel measures it. The system is taken to fill one half
// of the threads first, and a thread of the second half to lose some part of a core's work.

// busyThreads returns how many of so many goroutines run at once.
func busyThreads(goroutines int) int { return min(goroutines, runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// secondThreads returns how many of the busy threads may find their core taken.
func secondThreads(busy, all int) int { return max(busy-round.DivUp(all, 2), 0) }

// lossOf returns the part of a core that each second thread loses, if the busy ones do the work of so many cores.
func lossOf(busy, second int, cores float64) float64 {
	return min(max((float64(busy)-cores)/float64(second), 0), 1)
}

// measureThreadLoss compares a probe's rate on all threads with that on one.
func measureThreadLoss(p probe) float64 {
	busy := busyThreads(runtime.NumCPU())
	second := max(secondThreads(busy, runtime.NumCPU()), 1)
	return lossOf(busy, second, fastest(p())*rateTogether(p, busy))
}

// rateTogether returns the runs a nanosecond of so many goroutines. They are counted
// over one stretch of time, which begins when all are awake or have had time to wake.
func rateTogether(p probe, goroutines int) float64 {
	const wakeTime, countTime = 2 * time.Millisecond, 300 * time.Microsecond
	var awake, runs atomic.Int64
	called, begin := time.Now(), sync.OnceValue(time.Now)
	var all parallel.Group
	for range goroutines {
		all.Go(func() {
			run := p()
			awake.Add(1)
			for awake.Load() < int64(goroutines) && time.Since(called) < wakeTime {
				run()
			}
			var own int64
			for start := begin(); time.Since(start) < countTime; own++ {
				run()
			}
			runs.Add(own)
		})
	}
	all.Wait()
	return float64(runs.Load()) / float64(countTime)
}
