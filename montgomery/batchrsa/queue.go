package batchrsa

import (
	"errors"
	"sync"
	"time"

	"github.com/montgpu/montgpu/montgomery"
)

// crowd is how many batches keep an engine busy. Any more would only wait inside
// it, where no call can join them, and a GPU takes as long over a few items as over thousands.
const crowd = 2

// queue gathers blocks into batches. The open batch starts as soon as nothing else
// is running, it is full, or its first block has waited long enough and there is no crowd.
type queue struct {
	config BatcherConfig
	run    func(blocks [][]byte) ([][]byte, error)

	mu       sync.Mutex
	open     *gathering // nil unless another batch is running
	accepted int        // blocks in the open batch and the running ones
	running  int        // batches
	closed   bool
	workers  sync.WaitGroup
}

// gathering is one batch. Its results and errors may be read once done is closed.
type gathering struct {
	blocks [][]byte
	timer  *time.Timer
	due    bool // the timer has fired
	done   chan struct{}

	results [][]byte
	failed  map[int]error
	err     error // of the whole batch
}

// submit returns a block's result when its batch has run.
func (q *queue) submit(block []byte) ([]byte, error) {
	g, i, err := q.join(block)
	if err != nil {
		return nil, err
	}
	<-g.done
	if g.err != nil {
		return nil, g.err
	}
	return g.results[i], g.failed[i]
}

func (q *queue) join(block []byte) (g *gathering, index int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return nil, 0, ErrClosed
	case q.accepted >= q.config.MaxQueue:
		return nil, 0, ErrBusy
	case q.open == nil:
		q.open = &gathering{done: make(chan struct{})}
	}
	g = q.open
	g.blocks = append(g.blocks, block)
	q.accepted++
	if q.running == 0 || len(g.blocks) == q.config.MaxBatch {
		q.start()
	} else if g.timer == nil {
		g.timer = time.AfterFunc(q.config.MaxWait, q.expiry(g))
	}
	return g, len(g.blocks) - 1, nil
}

func (q *queue) expiry(g *gathering) func() {
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if g.due = true; q.open == g && q.running < crowd {
			q.start()
		}
	}
}

// start runs the open batch, if there is one. The caller holds q.mu.
func (q *queue) start() {
	g := q.open
	if g == nil {
		return
	}
	if g.timer != nil {
		g.timer.Stop()
	}
	q.open = nil
	q.running++
	q.workers.Go(func() {
		g.settle(q.run(g.blocks))
		// The places are freed first, so that a caller who comes straight back finds one.
		q.release(len(g.blocks))
		close(g.done)
	})
}

func (q *queue) release(blocks int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.accepted -= blocks
	if q.running--; q.running == 0 || q.running < crowd && q.open != nil && q.open.due {
		q.start()
	}
}

func (g *gathering) settle(results [][]byte, err error) {
	g.results, g.err = results, err
	if batch, ok := errors.AsType[*montgomery.BatchError](err); ok {
		g.failed, g.err = make(map[int]error, len(batch.Items)), nil
		for _, item := range batch.Items {
			g.failed[item.Index] = item.Err
		}
	}
}

func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.start()
	q.mu.Unlock()
	q.workers.Wait()
}
