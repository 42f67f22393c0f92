package cpu

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// An offer is an algorithm's way to run a shape.
type offer struct {
	*algorithm
	// grain is how many items a core takes at a time.
	grain int
	// goroutines is how many share the work.
	goroutines int
	// time is in nanoseconds on the reference processor, with a core for each goroutine.
	time float64
}

func (a *algorithm) offer(s batch.Shape) offer {
	start, pass := a.cost(s)
	passes := round.DivUp(s.Count, a.lanes)
	together := grainOf(pass)
	if a.leastGrain != nil {
		together = max(together, a.leastGrain(s))
	}
	grains := round.DivUp(passes, together)
	goroutines := 1
	if grains > 1 {
		goroutines = min(grains, runtime.GOMAXPROCS(0))
	}
	passesEach := min(passes, round.DivUp(grains, goroutines)*together)
	return offer{algorithm: a, grain: together * a.lanes, goroutines: goroutines, time: start + pass*float64(passesEach)}
}

// predicted returns the offer's nanoseconds on this processor.
func (o offer) predicted() float64 {
	if o.goroutines == 1 {
		return o.time * o.slowness()
	}
	busy := busyThreads(o.goroutines)
	cores := float64(busy)
	second := secondThreads(busy, runtime.NumCPU())
	if second > 0 && o.time > minThreadsTime {
		cores -= float64(second) * o.threadLoss()
	}
	return o.time * o.slowness() * float64(o.goroutines) / cores
}

func (o offer) estimate() Estimate {
	return Estimate{Strategy: o.strategy, Kernel: o.name, Time: time.Duration(o.predicted()), algorithm: o.algorithm}
}

// faster returns the first offer unless the second takes less time.
func faster(first, second offer) offer {
	if second.time < first.time {
		return second
	}
	return first
}

func (o offer) run(ctx context.Context, g *batch.Group) error {
	if g.Count > o.grain {
		return o.share(ctx, g)
	}
	w := o.newWorker(ctx, g)
	if g.Op == batch.ModExpSecret {
		defer w.Wipe()
	}
	if ctx.Err() == nil && w.Run(0, g.Count) {
		g.Job.Advance(g.Count)
	}
	return ctx.Err()
}

// share runs a group on all cores.
func (o offer) share(ctx context.Context, g *batch.Group) error {
	var (
		mu      sync.Mutex
		workers []worker
	)
	defer func() {
		for _, w := range workers {
			w.Wipe()
		}
	}()
	return parallel.ForWorkers(ctx, g.Count, o.grain, func() func(lo, hi int) {
		w := o.newWorker(ctx, g)
		if g.Op == batch.ModExpSecret {
			mu.Lock()
			defer mu.Unlock()
			workers = append(workers, w)
		}
		return func(lo, hi int) {
			if w.Run(lo, hi) {
				g.Job.Advance(hi - lo)
			}
			// With every core busy, a goroutine that drives a GPU would otherwise wait 10 ms after each call.
			if hi < g.Count {
				runtime.Gosched()
			}
		}
	})
}
