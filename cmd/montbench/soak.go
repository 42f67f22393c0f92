package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/montbench/internal/report"
	"github.com/montgpu/montgpu/montgomery"
)

const soakSamples = 12

// soak calls engines from many goroutines at once, and checks every result.
type soak struct {
	duration   time.Duration
	goroutines int
	seed       uint64
	engines    lineup

	// cores limits how many goroutines make or check a batch at once. With no limit,
	// the time that a cancellation takes would mostly be spent waiting for a core.
	cores chan struct{}

	calls, checked, distinct, mismatches atomic.Int64

	mu            sync.Mutex
	cancellations report.Samples
}

func (s *soak) run(parent context.Context) error {
	s.cores = make(chan struct{}, max(runtime.GOMAXPROCS(0)*3/4, 1))
	var names []string
	for _, c := range s.engines {
		names = append(names, c.name)
	}
	printMachine()
	fmt.Printf("%d goroutines for %v on %s, against %s\n\n", s.goroutines, s.duration, strings.Join(names, ", "), bigref.Best().Name)

	timed, cancel := context.WithTimeout(parent, s.duration)
	defer cancel()
	callers, ctx := errgroup.WithContext(timed)
	for id := range s.goroutines {
		callers.Go(func() error { return s.caller(ctx, id) })
	}
	s.watch(ctx)
	err := callers.Wait()

	var fallbacks int64
	for _, c := range s.engines {
		fallbacks += c.engine.Stats().Fallbacks
	}
	fmt.Printf("\n%d results checked (%d distinct) in %d calls: %d mismatches, %d fallbacks to the CPU\n",
		s.checked.Load(), s.distinct.Load(), s.calls.Load(), s.mismatches.Load(), fallbacks)
	if c := s.cancellations; len(c) > 0 {
		fmt.Printf("%d calls cancelled: they returned after %s (median), %s (99th percentile), %s (longest)\n",
			len(c), report.Duration(c.Median()), report.Duration(c.Quantile(0.99)), report.Duration(c.Quantile(1)))
	}
	switch {
	case s.mismatches.Load() > 0:
		return errors.Join(fmt.Errorf("%d results were wrong", s.mismatches.Load()), err)
	case err == nil && s.checked.Load() == 0:
		return errors.New("no call finished; give a longer --duration or fewer --goroutines")
	}
	return errors.Join(err, context.Cause(parent))
}

// watch prints the counts and the memory at even intervals, until ctx is done.
func (s *soak) watch(ctx context.Context) {
	const layout = "%8v %10v %12v %10v %10v %10v %10v\n"
	fmt.Printf(layout, "time", "calls", "checked", "mismatches", "RSS MiB", "GPU MiB", "pinned MiB")
	start, ticker := time.Now(), time.NewTicker(max(s.duration/soakSamples, time.Millisecond))
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		var device, pinned int64
		for _, c := range s.engines {
			stats := c.engine.Stats()
			device, pinned = device+stats.DeviceBytes, pinned+stats.PinnedBytes
		}
		fmt.Printf(layout, report.Duration(time.Since(start)), s.calls.Load(), s.checked.Load(), s.mismatches.Load(), residentMiB(), device>>20, pinned>>20)
	}
}

// residentMiB is known on Linux only.
func residentMiB() string {
	var size, resident int
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		return "unknown"
	}
	return strconv.Itoa(resident * os.Getpagesize() >> 20)
}

// onCore runs f when a core is free, unless ctx is done first.
func (s *soak) onCore(ctx context.Context, f func()) bool {
	select {
	case s.cores <- struct{}{}:
		defer func() { <-s.cores }()
		f()
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *soak) caller(ctx context.Context, id int) error {
	random := rand.New(rand.NewPCG(s.seed, uint64(id)))
	numbers := bigref.NewGenerator(random.Uint64())
	// An engine keeps buffers for the largest batch so far. One caller gives it those early, so that later growth means a leak.
	var peaks []montgomery.Shape
	if id < len(s.engines) {
		peaks = peakShapes()
	}
	for n := 0; ctx.Err() == nil; n++ {
		c, shape, peak := s.engines[random.IntN(len(s.engines))], drawShape(random), n < len(peaks)
		if peak {
			c, shape = s.engines[id], peaks[n]
		}
		shape, estimate, err := shrink(shape, c, peak)
		if errors.Is(err, montgomery.ErrUnsupported) {
			continue
		}
		var b *soakBatch
		if err == nil && s.onCore(ctx, func() { b = drawBatch(random, numbers, shape, estimate, peak) }) {
			err = s.call(ctx, c, b)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}

func (s *soak) call(soaking context.Context, c *contender, b *soakBatch) error {
	ctx, cancel := context.WithCancel(soaking)
	defer cancel()
	var cancelled atomic.Pointer[time.Time]
	if b.cancelAfter > 0 {
		defer time.AfterFunc(b.cancelAfter, func() {
			cancelled.Store(new(time.Now()))
			cancel()
		}).Stop()
	}
	err := b.run(ctx, c)
	returned := time.Now()
	s.calls.Add(1)

	switch at := cancelled.Load(); {
	case err == nil:
		s.onCore(soaking, func() { s.check(c, b) })
	case ctx.Err() == nil || !errors.Is(err, ctx.Err()):
		return fmt.Errorf("%v: %w", b, err)
	case b.hasResults():
		return fmt.Errorf("%v: a cancelled call left results", b)
	case at != nil:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.cancellations = append(s.cancellations, max(returned.Sub(*at), 0))
	}
	return nil
}

func (s *soak) check(c *contender, b *soakBatch) {
	wrong := b.wrongItems()
	s.checked.Add(int64(b.count))
	s.distinct.Add(int64(len(b.x)))
	if len(wrong) > 0 && s.mismatches.Add(int64(len(wrong)))-int64(len(wrong)) < mismatchesShown {
		i := wrong[0]
		fmt.Fprintf(os.Stderr, "%s: %v: %d results are wrong, first item %d:\nx = %#x\ny = %#x\nm = %#x\n",
			c.name, b, len(wrong), i, b.x[i%len(b.x)], b.y[i%len(b.y)], b.m[i%len(b.m)])
	}
}
