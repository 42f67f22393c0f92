package card

import (
	"context"
	"sync"
	"sync/atomic"
)

// unsettled holds the queues that could not be drained, by an error that may pass. They may still be
// writing to their buffers and to freed blocks, so the card starts nothing new until they are empty.
type unsettled struct {
	mu     sync.Mutex
	queues []*Queue
	count  atomic.Int32
}

// setAside ends a queue that could not be drained, and keeps its stream out of use.
func (q *Queue) setAside() {
	clear(q.stream.staging[:q.used.staging])
	u := &q.card.unsettled
	u.mu.Lock()
	u.queues = append(u.queues, q)
	u.count.Add(1)
	u.mu.Unlock()
	q.makeRoom()
}

// settle drains the queues that were set aside, or returns why it still cannot.
func (c *Card) settle(ctx context.Context) error {
	if c.unsettled.count.Load() == 0 {
		return nil
	}
	_, err := c.await(ctx, func() error { return c.unsettled.drain(false) })
	return err
}

// drain gives the queues' streams back to their pools. It stops at an error, unless the card is closing.
func (u *unsettled) drain(closing bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	for len(u.queues) > 0 {
		q := u.queues[0]
		err := q.drain()
		if err != nil && !closing {
			return err
		}
		q.wipeStaging()
		q.pool.addIdle(q.stream)
		u.queues = u.queues[1:]
		u.count.Add(-1)
	}
	return nil
}
