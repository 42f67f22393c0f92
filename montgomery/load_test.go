package montgomery_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// crawling is a card whose clock makes every step of a kernel a launch of its own.
func crawling() emulator.Card {
	card := emulator.Hopper()
	card.ClockKHz = 1
	return card
}

func TestALargeBatchGoesThroughInChunks(t *testing.T) {
	const limit = 40 << 10
	driver := emulator.New(t, emulator.Hopper())
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = limit
	e := openOn(t, driver, config)

	b, reports := newBatch(2000, 256, 4), 0
	ctx := montgomery.WithProgress(t.Context(), func(int, int) {
		reports++
		assert.LessOrEqual(t, e.Stats().DeviceBytes, int64(limit))
		assert.LessOrEqual(t, e.Stats().PinnedBytes, int64(limit))
	})
	got, err := e.ModExp(ctx, b.x, b.y, b.m)
	require.NoError(t, err)
	requireSame(t, b.want(), got)
	assert.Greater(t, reports, 10)
}

// The slow card ends no chunk until the other has done nearly all the rest.
func TestCardsShareABatchByTheirSpeed(t *testing.T) {
	driver := emulator.New(t, emulator.Small(), emulator.Hopper())
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 12 << 10
	e, b := openOn(t, driver, config), newBatch(64*12, 256, 2)
	b.check(t, e)

	var chunks [2]atomic.Int32
	slowBegun, nearlyDone := make(chan struct{}), make(chan struct{})
	driver.Hook = func(call string, ordinal int) error {
		if call != "Download" || chunks[ordinal].Add(1) > 1 {
			return nil
		}
		if ordinal == 0 {
			close(slowBegun)
			<-nearlyDone
		}
		<-slowBegun
		return nil
	}
	release := sync.OnceFunc(func() { close(nearlyDone) })
	got, err := e.ModExp(montgomery.WithProgress(t.Context(), func(done, total int) {
		if total-done <= 64 {
			release()
		}
	}), b.x, b.y, b.m)
	require.NoError(t, err)
	requireSame(t, b.want(), got)
	assert.Positive(t, chunks[0].Load())
	assert.Greater(t, chunks[1].Load(), 5*chunks[0].Load())
}

func TestDevicesChoosesTheCards(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper(), emulator.Small())
	config := onCUDA(montgomery.Coarse)
	config.Devices = []int{1}
	newBatch(300, 256, 2).check(t, openOn(t, driver, config))
	assert.Zero(t, driver.Launches(0))

	_, err := montgomery.OpenOn(montgomery.Config{Devices: []int{2}}, driver)
	requireFault(t, err, montgomery.ErrNoDevice)
}

func TestALongExponentiationResumesInTheNextLaunch(t *testing.T) {
	for strategy, bits := range map[montgomery.Strategy]int{montgomery.Coarse: 256, montgomery.Warp: 256, montgomery.Fine: 256, montgomery.Tensor: 512} {
		t.Run(strategy.String(), func(t *testing.T) {
			t.Parallel()
			driver := emulator.New(t, crawling())
			e, b := openOn(t, driver, onCUDA(strategy)), newBatch(3, bits, 24)
			b.y[1].SetInt64(0b1000000000001)
			b.check(t, e)
			before := driver.Launches(0)
			b.check(t, e)
			assert.GreaterOrEqual(t, driver.Launches(0)-before, 10)
		})
	}
}

func TestCancellationStopsAtTheNextLaunch(t *testing.T) {
	driver := emulator.New(t, crawling())
	e, b := openOn(t, driver, onCUDA(montgomery.Coarse)), newBatch(3, 256, 100)
	b.check(t, e)

	ctx, cancel := context.WithCancel(t.Context())
	var launches atomic.Int32
	driver.Hook = func(call string, _ int) error {
		if call == "Launch" && launches.Add(1) == 3 {
			cancel()
		}
		return nil
	}
	b.m[0] = nil
	results, err := e.ModExp(ctx, b.x, b.y, b.m)
	assert.Equal(t, context.Canceled, err, "and no BatchError")
	assert.Nil(t, results)
	assert.EqualValues(t, 3, launches.Load())
	newBatch(3, 256, 9).check(t, e)
}

func TestNothingIsStoredAfterACancelledCallHasReturned(t *testing.T) {
	g := newRig(t, onCUDA(montgomery.Coarse), emulator.Hopper())
	b := newBatch(20, 256, 8)
	b.check(t, g.Engine)
	ctx, release := g.stickAt(t, "Wait")
	x := pack(b.x, 32)
	require.Equal(t, context.Canceled, g.ModExpPacked(ctx, x, x, pack(b.y, 1), pack(b.m, 32)))
	release()
	require.NoError(t, g.Close())
	assert.Equal(t, pack(b.x, 32), x)
}

// No launch may go on until all have begun, which they can only if they overlap.
func TestSmallCallsOverlapEachOtherAndALargeBatch(t *testing.T) {
	const smallCalls, bulkStreams = 8, 4
	driver := emulator.New(t, crawling())
	e, small, large := openOn(t, driver, onCUDA(montgomery.Coarse)), newBatch(2, 256, 2), newBatch(1500, 256, 2)
	small.check(t, e)

	var launches atomic.Int32
	bulkBusy, allBusy := make(chan struct{}), make(chan struct{})
	driver.Hook = func(call string, _ int) error {
		if call == "Launch" {
			switch launches.Add(1) {
			case bulkStreams:
				close(bulkBusy)
			case bulkStreams + smallCalls:
				close(allBusy)
			}
			<-allBusy
		}
		return nil
	}
	var calls sync.WaitGroup
	calls.Go(func() { large.check(t, e) })
	<-bulkBusy
	for range smallCalls {
		calls.Go(func() { small.check(t, e) })
	}
	calls.Wait()
}

func TestCloseDuringCalls(t *testing.T) {
	card := crawling()
	card.Delay = time.Millisecond
	for _, config := range []montgomery.Config{onCUDA(montgomery.Coarse), {Backend: montgomery.CPU}} {
		e, b := openOn(t, emulator.New(t, card), config), newBatch(5, 256, 12)
		done, want := make(chan struct{}, 1), b.want()
		var calls sync.WaitGroup
		for range 16 {
			calls.Go(func() {
				for {
					got, err := e.ModExp(t.Context(), b.x, b.y, b.m)
					if err != nil {
						assert.Equal(t, montgomery.ErrClosed, err)
						assert.Nil(t, got)
						return
					}
					assert.Equal(t, pack(want, 32), pack(got, 32))
					select {
					case done <- struct{}{}:
					default:
					}
				}
			})
		}
		<-done
		for range 2 {
			calls.Go(func() { assert.NoError(t, e.Close()) })
		}
		calls.Wait()
		assert.Zero(t, e.Stats().DeviceBytes+e.Stats().PinnedBytes)
	}
}
