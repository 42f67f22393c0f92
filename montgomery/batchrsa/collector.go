package batchrsa

import (
	"errors"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// busyBatches is how many running batches keep an engine busy. One more would only
// wait inside the engine, where no call can join it. It is better left open to grow,
// since a GPU takes as long for a few items as for thousands.
const busyBatches = 2

// collector gathers blocks into batches. New blocks join the open batch. It starts
// when nothing else is running, when it is full, or when it is due and fewer than
// busyBatches are running. It is due when its first block has waited MaxWait, or when
// as many blocks have come as the last batch had, since that batch's callers are likely all back.
type collector struct {
	config BatcherConfig
	run    func(blocks [][]byte) ([][]byte, error)

	mu       sync.Mutex
	open     *pendingBatch // nil unless another batch is running
	accepted int           // blocks in the open batch and the running ones
	running  int           // batches
	awaited  int           // blocks still to come before the last batch that ended is matched
	closed   bool
	workers  sync.WaitGroup
}

// pendingBatch is one batch. Its results and errors may be read once done is closed.
type pendingBatch struct {
	blocks [][]byte
	timer  *time.Timer
	due    bool
	done   chan struct{}

	results [][]byte
	failed  map[int]error
	err     error // of the whole batch
}

// submit returns a block's result when its batch has run.
func (c *collector) submit(block []byte) ([]byte, error) {
	b, i, err := c.join(block)
	if err != nil {
		return nil, err
	}
	<-b.done
	if b.err != nil {
		return nil, b.err
	}
	return b.results[i], b.failed[i]
}

func (c *collector) join(block []byte) (b *pendingBatch, index int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return nil, 0, ErrClosed
	case c.accepted >= c.config.MaxQueue:
		return nil, 0, ErrBusy
	case c.open == nil:
		c.open = &pendingBatch{done: make(chan struct{})}
	}
	b = c.open
	b.blocks = append(b.blocks, block)
	c.accepted++
	c.awaited--
	b.due = b.due || c.awaited == 0
	if c.running == 0 || len(b.blocks) == c.config.MaxBatch || b.due && c.running < busyBatches {
		c.start()
	} else if b.timer == nil {
		b.timer = time.AfterFunc(c.config.MaxWait, c.expiry(b))
	}
	return b, len(b.blocks) - 1, nil
}

func (c *collector) expiry(b *pendingBatch) func() {
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		b.due = true
		if c.open == b && c.running < busyBatches {
			c.start()
		}
	}
}

// start runs the open batch, if there is one. The caller holds c.mu.
func (c *collector) start() {
	b := c.open
	if b == nil {
		return
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	c.open = nil
	c.running++
	c.workers.Go(func() {
		var results [][]byte
		err := parallel.Catch(func() (err error) {
			results, err = c.run(b.blocks)
			return err
		})
		b.setResults(results, err)
		// Release comes first, so that a caller who calls again at once does not get ErrBusy.
		c.release(len(b.blocks))
		close(b.done)
	})
}

func (c *collector) release(blocks int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accepted -= blocks
	c.awaited = blocks
	c.running--
	if c.running == 0 || c.running < busyBatches && c.open != nil && c.open.due {
		c.start()
	}
}

func (b *pendingBatch) setResults(results [][]byte, err error) {
	b.results, b.err = results, err
	if batch, ok := errors.AsType[*montgomery.BatchError](err); ok {
		b.failed, b.err = make(map[int]error, len(batch.Items)), nil
		for _, item := range batch.Items {
			b.failed[item.Index] = item.Err
		}
	}
}

func (c *collector) close() {
	c.mu.Lock()
	c.closed = true
	c.start()
	c.mu.Unlock()
	c.workers.Wait()
}
