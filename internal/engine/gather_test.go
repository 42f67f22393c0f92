package engine

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// crowd submits calls of one item, whose batches run until they are told to finish.
type crowd struct {
	t        *testing.T
	gatherer *Gatherer[string, int]
	bounds   Bounds
	finish   chan error

	mu                 sync.Mutex
	started            [][]int
	returned           map[int]error
	discarded, stopped []int
	calls              int
}

func inCrowd(t *testing.T, test func(c *crowd)) {
	synctest.Test(t, func(t *testing.T) {
		c := &crowd{t: t, bounds: Bounds{Items: 10, Wait: time.Second}, finish: make(chan error), returned: map[int]error{}}
		e := New(CPU, slog.New(slog.DiscardHandler), func() error { return nil })
		c.gatherer = &Gatherer[string, int]{Engine: e, Run: c.run}
		c.gatherer.Discard = func(call int) { c.locked(func() { c.discarded = append(c.discarded, call) }) }
		test(c)
		close(c.finish)
		synctest.Wait()
		require.Len(t, c.returned, c.calls)
		require.Empty(t, c.gatherer.lines)
		require.NoError(t, e.Close())
	})
}

func (c *crowd) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *crowd) run(ctx context.Context, _ string, calls []int) error {
	c.locked(func() { c.started = append(c.started, calls) })
	select {
	case err := <-c.finish:
		return err
	case <-ctx.Done():
		c.locked(func() { c.stopped = append(c.stopped, calls...) })
		return ctx.Err()
	}
}

// submit numbers the calls from 0, and returns what cancels the last.
func (c *crowd) submit(key string, n int) (cancel func()) {
	for range n {
		call := c.calls
		c.calls++
		ctx, stop := context.WithCancel(c.t.Context())
		go func() {
			_, err := c.gatherer.Submit(ctx, key, c.bounds, call, 1)
			c.locked(func() { c.returned[call] = err })
		}()
		synctest.Wait()
		cancel = func() {
			stop()
			time.Sleep(watchFrom)
			synctest.Wait()
		}
	}
	return cancel
}

// end finishes the oldest batch.
func (c *crowd) end(err error) {
	c.finish <- err
	synctest.Wait()
}

func (c *crowd) expect(why string, batches ...[]int) {
	c.t.Helper()
	c.locked(func() {
		require.Equal(c.t, batches, c.started, why)
		c.started = nil
	})
}

func TestWhenABatchStarts(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		c.submit("a", 2)
		c.expect("the line was free", []int{0}, []int{1})
		c.submit("a", 3)
		time.Sleep(time.Hour)
		c.expect("two are running")
		c.end(nil)
		c.expect("one has ended", []int{2, 3, 4})
		c.end(nil)
		c.submit("a", 2)
		c.expect("fewer have come than are running")
		c.submit("a", 1)
		c.expect("as many have come", []int{5, 6, 7})
		c.end(nil)
		c.submit("a", 1)
		time.Sleep(c.bounds.Wait)
		synctest.Wait()
		c.expect("it has waited long enough", []int{8})
		c.submit("b", 1)
		c.expect("other work has a line of its own", []int{9})
		c.submit("a", c.bounds.Items)
		c.expect("what waits is bounded", []int{10, 11, 12, 13, 14, 15, 16, 17, 18, 19})
	})
}

func TestACancelledCallLeavesTheOthersAlone(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		c.submit("a", 2)
		c.submit("a", 1)()
		require.Equal(c.t, map[int]error{2: context.Canceled}, c.returned)
		cancel := c.submit("a", 2)
		c.end(nil)
		c.end(nil)
		c.expect("it never ran", []int{0}, []int{1}, []int{3, 4})

		cancel()
		require.Equal(c.t, context.Canceled, c.returned[4])
		require.Empty(c.t, c.discarded, "the batch may still be using it")
		c.end(ErrClosed)
		require.Equal(c.t, map[int]error{0: nil, 1: nil, 2: context.Canceled, 3: ErrClosed, 4: context.Canceled}, c.returned)
		require.Equal(c.t, []int{4}, c.discarded)
	})
}

func TestABatchThatNobodyWantsIsStopped(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		c.submit("a", 2)
		cancel := c.submit("a", 1)
		c.end(nil)
		cancel()
		require.Equal(c.t, []int{2}, c.stopped)
	})
}

func TestWithNoDiscardACancelledCallWaitsForItsBatch(t *testing.T) {
	inCrowd(t, func(c *crowd) {
		c.gatherer.Discard = nil
		cancel := c.submit("a", 4)
		c.end(nil)
		c.end(nil)
		cancel()
		require.NotContains(c.t, c.returned, 3)
		c.end(nil)
		require.Equal(c.t, context.Canceled, c.returned[3])
	})
}

func TestCallsAreCrowdedOnceEveryCoreHasOne(t *testing.T) {
	e := &Engine{cores: 2}
	require.Equal(t, []bool{false, false, true}, []bool{e.Enter(1), e.Enter(60), e.Enter(1)})
	e.Leave(60)
	e.Leave(1)
	require.False(t, e.Enter(1))
}
