package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
)

const maxCallers = 1 << 16

// callers is a load of goroutines that each make one call after another, for a span of time.
type callers struct {
	count int
	span  time.Duration
	call  func(ctx context.Context, caller int) error
}

// rate loads briefly to warm up, and then for the span.
func (c callers) rate(ctx context.Context) (measure.Reading, error) {
	if _, _, err := c.load(ctx, c.span/4); err != nil {
		return measure.Reading{}, err
	}
	latencies, elapsed, err := c.load(ctx, c.span)
	if err != nil {
		return measure.Reading{}, err
	}
	calls := len(latencies)
	return measure.Reading{
		PerSecond: float64(calls) / elapsed.Seconds(),
		Note:      fmt.Sprintf("latency: median %s, 99th percentile %s, of %d calls", report.Duration(latencies[calls/2]), report.Duration(latencies[calls*99/100]), calls),
	}, nil
}

// load starts calls for a span, at least one for each caller, waits for them, and returns their latencies in order.
// A call's counts from the end of its caller's last one, or from the start, so that time spent waiting for a core is not left out.
func (c callers) load(ctx context.Context, span time.Duration) (sorted []time.Duration, elapsed time.Duration, err error) {
	var (
		group     errgroup.Group
		start     time.Time
		ready     = make(chan struct{})
		latencies = make([][]time.Duration, c.count)
	)
	for caller := range c.count {
		group.Go(func() error {
			<-ready
			for last := start; ; {
				err := c.call(ctx, caller)
				now := time.Now()
				latencies[caller], last = append(latencies[caller], now.Sub(last)), now
				if err != nil || now.Sub(start) >= span || ctx.Err() != nil {
					return errors.Join(err, ctx.Err())
				}
			}
		})
	}
	start = time.Now()
	close(ready)
	err = group.Wait()
	elapsed = time.Since(start)
	sorted = slices.Concat(latencies...)
	slices.Sort(sorted)
	return sorted, elapsed, err
}
