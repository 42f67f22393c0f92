package card

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

const mib = 1 << 20

func started(t *testing.T, driver *emulator.Driver) *Card {
	devices, err := driver.Devices()
	require.NoError(t, err)
	c := New(driver, devices[0], 0)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	require.NoError(t, c.start())
	return c
}

// idle is work that launches nothing, in one chunk of so many bytes, an eighth of them uploaded.
type idle struct {
	bytes   int
	inPlace bool
	secrecy Secrecy
	enqueue func(q *Queue)
}

func (w idle) Fit(waiting []int, _ int) (*Layout, Chunk) {
	l := &Layout{Items: waiting, InPlace: w.inPlace}
	l.Input(w.bytes / 8)
	l.Scratch(w.bytes - w.bytes/8)
	return l, w
}

func (idle) Pack(context.Context) error { return nil }
func (w idle) Enqueue(q *Queue)         { w.enqueue(q) }
func (idle) Unpack() []int              { return nil }

func (w idle) run(ctx context.Context, c *Card) error {
	_, err := Run(ctx, Request{Items: []int{0}, Cards: []*Card{c}, Secrecy: w.secrecy, Work: func(context.Context, int) (Work, error) { return w, nil }})
	return err
}

func TestAThirdLargeChunkOfSecretsWaitsUntilItIsCancelled(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	ran := 0
	count := func(*Queue) { ran++ }
	second := idle{bytes: 9 * mib, secrecy: WipedSoon, enqueue: func(*Queue) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, idle{bytes: 9 * mib, secrecy: WipedFirst, enqueue: count}.run(ctx, c), context.DeadlineExceeded)
		require.Zero(t, ran)
		require.NoError(t, idle{bytes: 9 * mib, enqueue: count}.run(t.Context(), c))
		require.NoError(t, idle{bytes: mib, secrecy: WipedSoon, enqueue: count}.run(t.Context(), c))
	}}
	first := idle{bytes: 9 * mib, secrecy: WipedSoon, enqueue: func(*Queue) { require.NoError(t, second.run(t.Context(), c)) }}
	require.NoError(t, first.run(t.Context(), c))
	assert.Equal(t, 2, ran, "public and small chunks need no turn")
	require.NoError(t, idle{bytes: 9 * mib, secrecy: WipedSoon, enqueue: count}.run(t.Context(), c))
}

func TestStreamsGrowTogether(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	var got []sizes
	note := func(q *Queue) { got = append(got, sizes{q.stream.memorySize, len(q.stream.staging)}) }
	small := idle{bytes: 9 * mib, enqueue: note}
	large := idle{bytes: 32 * mib, enqueue: func(q *Queue) {
		note(q)
		require.NoError(t, small.run(t.Context(), c))
	}}
	require.NoError(t, large.run(t.Context(), c))
	require.NoError(t, c.pools.releaseMemory())
	require.NoError(t, small.run(t.Context(), c))
	assert.Equal(t, []sizes{{32 * mib, 4 * mib}, {32 * mib, 4 * mib}, {16 * mib, 2 * mib}}, got)
}

func TestAChunkThatOverwritesItsOperandsIsNotLaunchedTwice(t *testing.T) {
	for inPlace, want := range map[bool]int{false: 2, true: 1} {
		c, launched := started(t, emulator.New(t, emulator.Hopper())), 0
		err := idle{bytes: mib, inPlace: inPlace, enqueue: func(q *Queue) {
			launched++
			q.Fail(c.classify(&cuda.Error{Code: cuda.CodeOutOfMemory}))
		}}.run(t.Context(), c)
		require.ErrorIs(t, err, device.ErrOutOfMemory)
		assert.Equal(t, want, launched)
	}
}

func TestABlockIsNotLentWhileACancelledQueueMayUseIt(t *testing.T) {
	var armed atomic.Bool
	driver, stuck := emulator.New(t, emulator.Hopper()), make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	driver.Hook = func(call string, _ int) error {
		if call == "Wait" && armed.Load() {
			cancel()
			<-stuck
		}
		return nil
	}
	c := started(t, driver)
	alloc := func() Block {
		block, err := c.Alloc(t.Context(), 1024, false)
		require.NoError(t, err)
		return block
	}
	used := alloc()
	q, err := c.Queue(ctx, true, Public)
	require.NoError(t, err)
	q.Zero(used.Address, used.Bytes)
	armed.Store(true)
	require.ErrorIs(t, q.End(), context.Canceled)
	c.Free(used)

	other := alloc()
	assert.NotEqual(t, used, other)
	close(stuck)
	c.blocks.awaitAbandoned()
	assert.Equal(t, used, alloc())
	c.Free(used)
	c.Free(other)
}

func TestCutMakesTheFewestEqualLaunches(t *testing.T) {
	var ends []int
	(&Queue{}).Cut(10, launchTime/4, func(_, end int) { ends = append(ends, end) })
	assert.Equal(t, []int{4, 7, 10}, ends)
	assert.Equal(t, 1, StepsPerLaunch(time.Hour))
}

func TestSparesGoBackOnlyWhileTheCardHasNoWork(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	q, err := c.Queue(t.Context(), false, Public)
	require.NoError(t, err)
	freeSpares(t, c, mib, 2*mib)
	require.NoError(t, c.Trim())
	assert.EqualValues(t, 3*mib, c.Stats().DeviceBytes)

	reused, err := c.Alloc(t.Context(), mib, false)
	require.NoError(t, err)
	assert.EqualValues(t, 3*mib, c.Stats().DeviceBytes)
	c.Free(reused)
	require.NoError(t, q.End())
	c.background.Wait()
	assert.EqualValues(t, mib, c.Stats().DeviceBytes, "what was freed after Trim is kept")

	require.NoError(t, c.Trim())
	assert.Zero(t, c.Stats().DeviceBytes)
}

func TestOnlySoManySparesAreKept(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	freeSpares(t, c, slices.Repeat([]int{alignment}, maxSpares+5)...)
	c.background.Wait()
	assert.EqualValues(t, maxSpares*alignment, c.Stats().DeviceBytes)
}

func TestALackOfMemoryFreesTheFewestSpares(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	c.limit = 10 * mib
	freeSpares(t, c, mib, 6*mib, 2*mib)
	freeSpares(t, c, 4*mib)
	assert.EqualValues(t, (1+2+4)*mib, c.Stats().DeviceBytes)
}

// freeSpares allocates blocks of some sizes, and then frees them all.
func freeSpares(t *testing.T, c *Card, sizes ...int) {
	for _, size := range sizes {
		block, err := c.Alloc(t.Context(), size, false)
		require.NoError(t, err)
		defer c.Free(block)
	}
}

// smallFirst is work of a MiB for each item, in chunks of four after a first of one. Its tenth launch finds no memory.
type smallFirst struct{ launched, unpacked *atomic.Int64 }

func (w smallFirst) Fit(waiting []int, room int) (*Layout, Chunk) {
	n := max(1, min(4, len(waiting), room/mib))
	if waiting[0] == 0 {
		n = 1
	}
	l := &Layout{Items: waiting[:n]}
	l.Scratch(n * mib)
	return l, w
}

func (smallFirst) Pack(context.Context) error { return nil }

func (w smallFirst) Enqueue(q *Queue) {
	if w.launched.Add(1) == 10 {
		q.Fail(q.card.classify(&cuda.Error{Code: cuda.CodeOutOfMemory}))
	}
}

func (w smallFirst) Unpack() []int {
	w.unpacked.Add(1)
	return nil
}

func TestAfterALackOfMemoryChunksAreNotHeldToTheFirstOnesSize(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	items := make([]int, 401)
	for i := range items {
		items[i] = i
	}
	w := smallFirst{new(atomic.Int64), new(atomic.Int64)}
	_, err := Run(t.Context(), Request{Items: items, Cards: []*Card{c}, Work: func(context.Context, int) (Work, error) { return w, nil }})
	require.NoError(t, err)
	require.EqualValues(t, 102, w.launched.Load())
	require.EqualValues(t, 101, w.unpacked.Load())
}

func TestALargeBufferHasLittleToSpare(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	s := &stream{card: c}
	defer func() { require.NoError(t, s.release()) }()
	require.NoError(t, s.grow(sizes{memory: 129 * mib}, 500*mib))
	require.Equal(t, 129*mib+maxSlack, s.memorySize)
}
