package card

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

// led is work whose first item leads, with a chunk for each item.
type led [2]idle

func (w led) Fit(waiting []int, room int) (*Layout, Chunk) {
	l, chunk := w[waiting[0]].Fit(waiting[:1], room)
	l.Leads = waiting[0] == 0
	return l, chunk
}

func (w led) run(ctx context.Context, c *Card) (Outcome, error) {
	return Run(ctx, Request{Items: []int{0, 1}, Cards: []*Card{c}, Work: func(context.Context, int) (Work, error) { return w, nil }})
}

func TestAChunkIsUploadedWhileItsLeaderRunsAndLaunchedAfter(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	var uploads sync.WaitGroup
	uploads.Add(2)
	driver.Hook = func(call string, _ int) error {
		if call == "Upload" {
			uploads.Done()
		}
		return nil
	}
	var leaderDone atomic.Bool
	leader := func(q *Queue) {
		q.Flush()
		uploads.Wait()
		time.Sleep(20 * time.Millisecond) // in which a follower that did not wait would show
		leaderDone.Store(true)
	}
	follower := func(*Queue) { assert.True(t, leaderDone.Load()) }
	_, err := led{{bytes: mib, enqueue: leader}, {bytes: mib, enqueue: follower}}.run(t.Context(), started(t, driver))
	require.NoError(t, err)
}

func TestAFollowerThatIsTooLargeIsRefused(t *testing.T) {
	c := started(t, emulator.New(t, emulator.Hopper()))
	launched := 0
	count := func(*Queue) { launched++ }
	outcome, err := led{{bytes: mib, enqueue: count}, {bytes: c.pools.bulk.room + 1, enqueue: count}}.run(t.Context(), c)
	require.ErrorIs(t, err, device.ErrOutOfMemory)
	assert.Equal(t, []int{1}, outcome.Left)
	assert.Equal(t, 1, launched)
}

func TestATurnIsPassedOnBeforeTheWipe(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	var c *Card
	var taken []int
	driver.Hook = func(call string, _ int) error {
		if call == "Zero" {
			taken = append(taken, len(c.pools.turns))
		}
		return nil
	}
	c = started(t, driver)
	second := idle{bytes: 9 * mib, secrecy: WipedSoon, enqueue: func(*Queue) {}}
	first := idle{bytes: 9 * mib, secrecy: WipedSoon, enqueue: func(*Queue) { require.NoError(t, second.run(t.Context(), c)) }}
	require.NoError(t, first.run(t.Context(), c))
	require.NotEmpty(t, taken)
	assert.Equal(t, 1, taken[0], "only the first chunk's turn is left")
}
