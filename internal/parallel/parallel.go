// Package parallel spreads work over the machine's cores, and brings a panic there back to the caller.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/round"
)

// For covers [0, n) with ranges of at most grain indices, on up to GOMAXPROCS goroutines, the caller's among them.
//
// It returns when every goroutine has ended. It returns the context's error if the context is done by then,
// in which case ranges may have been left out. A panic on any of the goroutines goes on in the caller's.
func For(ctx context.Context, n, grain int, body func(lo, hi int)) error {
	return ForWorkers(ctx, n, grain, func() func(lo, hi int) { return body })
}

// Each is [For] with a call of f for every index.
func Each(ctx context.Context, n, grain int, f func(i int)) error {
	return For(ctx, n, grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			f(i)
		}
	})
}

// ForWorkers is [For] with state, such as scratch space. Each goroutine
// calls worker once, and passes its ranges to the function that it gets.
func ForWorkers(ctx context.Context, n, grain int, worker func() func(lo, hi int)) error {
	if n <= grain {
		body := worker()
		if n > 0 && ctx.Err() == nil {
			body(0, n)
		}
		return ctx.Err()
	}
	var next atomic.Int64
	work := func() {
		body := worker()
		for ctx.Err() == nil {
			lo := int(next.Add(int64(grain))) - grain
			if lo >= n {
				return
			}
			body(lo, min(lo+grain, n))
		}
	}
	var others Group
	defer others.Wait()
	for range min(round.DivUp(n, grain), runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	return ctx.Err()
}
