// Package parallel spreads a loop over the machine's cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// For covers [0, n) with ranges of at most grain indices, on up to GOMAXPROCS
// goroutines, the caller's among them. Each goroutine calls worker once and
// passes its ranges to the function that it gets, which may so own scratch space.
//
// For returns when every goroutine has ended. It returns the context's error if
// the context is done by then, in which case ranges may have been left out.
func For(ctx context.Context, n, grain int, worker func() func(lo, hi int)) error {
	if n <= grain {
		if body := worker(); n > 0 && ctx.Err() == nil {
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
	var others sync.WaitGroup
	for range min((n+grain-1)/grain, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	return ctx.Err()
}
