// Package soak calls every operation from many goroutines at once, cancels some of the calls,
// and holds every result against an oracle that does not use the engine.
//
// An oracle on the CPU must vouch for every result of a batch that loads a GPU. So a batch has a few
// hard items, then thousands that a [chain] makes of those, and then repeats them.
package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/montgomery"
)

const (
	// mostFailures is how many calls may fail before the soak gives up.
	mostFailures = 100
	// One call in cancelOneIn is cancelled, after longestDelay at most.
	cancelOneIn  = 8
	longestDelay = 200 * time.Millisecond
)

// Engine is one configuration to soak.
type Engine struct {
	Name       string
	Arithmetic *montgomery.Engine
	AES        *gpuaes.Engine
	// Forced says that it has a strategy, which may refuse a call.
	Forced bool
}

// Config describes a soak.
type Config struct {
	Engines    []Engine
	Goroutines int
	Duration   time.Duration
	// Results and Distinct, unless both are 0, are how many must be checked within Duration.
	// The soak ends early once they are, and every engine has had every operation.
	Results, Distinct int64
	Seed              uint64
	// Out takes the progress and the totals, and Errors the first wrong results and failed calls.
	Out, Errors io.Writer
}

type soak struct {
	Config
	limits limits
	// overtime is how long it may outlast its duration, for operations that have no result yet.
	overtime time.Duration
	oracle   bigref.Oracle
	keys     keys
	ledger   *ledger
	// cores limits how many goroutines make or check a batch at once. With no limit,
	// the time that a cancellation takes would mostly be spent waiting for a core.
	cores chan struct{}
}

// Run soaks the engines and prints the totals. It fails if a result is wrong, a call
// fails, an operation gives no result, or the duration ends short of the results wanted.
func Run(ctx context.Context, config Config) error {
	return newSoak(config, operations, fullSize).run(ctx)
}

func newSoak(config Config, operations []operation, limits limits) *soak {
	return &soak{
		Config:   config,
		limits:   limits,
		overtime: time.Minute,
		oracle:   bigref.Best(),
		keys:     keys{seed: config.Seed},
		ledger:   newLedger(operations, config.Engines),
		cores:    make(chan struct{}, max(runtime.GOMAXPROCS(0)*3/4, 1)),
	}
}

func (s *soak) run(parent context.Context) error {
	s.printHeading()
	deadline := time.Now().Add(s.Duration)
	ctx, stop := context.WithDeadline(parent, deadline.Add(s.overtime))
	defer stop()
	stopIfDone := func() {
		if s.ledger.done(tally{checked: s.Results, distinct: s.Distinct}, !time.Now().Before(deadline)) {
			stop()
		}
	}
	defer time.AfterFunc(s.Duration, stopIfDone).Stop()

	var callers sync.WaitGroup
	for id := range s.Goroutines {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(s.Seed, uint64(id)))
			for ctx.Err() == nil {
				s.takeTurn(ctx, random)
				stopIfDone()
			}
		})
	}
	s.watch(ctx)
	callers.Wait()
	s.printTotals()
	if parent.Err() != nil {
		return errors.Join(s.faults(), context.Cause(parent))
	}
	return errors.Join(s.faults(), s.leftUndone())
}

// takeTurn makes one call, of the operation and on the engine that are most behind.
func (s *soak) takeTurn(ctx context.Context, random *rand.Rand) {
	p, lastTime := s.ledger.next()
	var o outcome
	start := time.Now()
	defer func() { s.ledger.record(p, o, time.Since(start)) }()

	var cancelAfter time.Duration
	if random.IntN(cancelOneIn) == 0 {
		cancelAfter = 1 + time.Duration(random.Int64N(int64(min(lastTime+time.Millisecond, longestDelay))))
	}
	d := s.newDraw(p.engine, random.Uint64())
	d.cancelled = cancelAfter > 0
	var c call
	if !s.onCore(ctx, func() { c = p.operation.draw(d) }) {
		return
	}
	o, err := s.try(ctx, p.engine, c, cancelAfter)
	if err != nil {
		s.ledger.complain(s.Errors, fmt.Sprintf("%s: %s, %s: %v", p.engine.Name, p.operation.name, c.shape, err))
	}
}

// try runs a call and checks it. It cancels the call after a time, unless that is 0.
// The error describes a failure or a wrong result.
func (s *soak) try(soaking context.Context, e *Engine, c call, cancelAfter time.Duration) (o outcome, err error) {
	ctx, cancel := context.WithCancel(soaking)
	defer cancel()
	var cancelledAt atomic.Pointer[time.Time]
	if cancelAfter > 0 {
		defer time.AfterFunc(cancelAfter, func() {
			cancelledAt.Store(new(time.Now()))
			cancel()
		}).Stop()
	}
	start := time.Now()
	got, err := c.run(ctx)
	returned := time.Now()
	o.calls = 1

	failedItems, someFailed := errors.AsType[*montgomery.BatchError](err)
	refused := e.Forced && errors.Is(err, montgomery.ErrUnsupported)
	switch {
	case err == nil || someFailed:
		o.callTime = returned.Sub(start)
		err = nil
		s.onCore(soaking, func() { err = o.check(c, got, failedItems) })
		return o, err
	case !refused && (ctx.Err() == nil || !errors.Is(err, ctx.Err())):
		o.failed = 1
		return o, err
	case !got.empty():
		o.failed = 1
		return o, fmt.Errorf("results were left after the error: %w", err)
	case refused:
		o.refused = 1
	case cancelledAt.Load() != nil:
		o.cancelled = 1
		o.cancelTime = max(returned.Sub(*cancelledAt.Load()), 0)
	}
	return o, nil
}

// check counts a call's results, and describes the first that is wrong.
func (o *outcome) check(c call, got results, failedItems *montgomery.BatchError) error {
	want := c.want()
	wrong := got.wrongItems(c.count, want, failedItems)
	o.checked = int64(c.count)
	o.distinct = int64(countDistinct(want))
	o.mismatches = int64(len(wrong))
	if len(wrong) == 0 {
		return nil
	}
	operands := ""
	if c.operands != nil {
		operands = ":\n" + c.operands(wrong[0]%len(want))
	}
	return fmt.Errorf("%d results are wrong, first item %d%s", len(wrong), wrong[0], operands)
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
