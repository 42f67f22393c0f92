package card

import (
	"context"
	"errors"
	"math"
	"sync"
)

// BulkStreams is how many large chunks a card has at once: enough to keep it busy through copies and packing.
const BulkStreams = 4

const (
	minBulkRoom = 16 << 20

	expressStreams = 32
	expressRoom    = 8 << 20

	largeStepStreams = 16
)

// pools holds a card's streams. Small work has urgent streams of its own, so that it never
// waits behind large work, neither for a stream nor on the GPU.
type pools struct {
	// bulk and express run chunks, and divide the card's memory between them.
	bulk, express *pool
	// largeSteps and smallSteps work on blocks, and have no device memory of their own.
	largeSteps, smallSteps *pool
	// vacating is held while the streams of chunks are made to give up their memory.
	vacating chan struct{}
	// turns is held by each bulk chunk of secrets while it runs.
	turns chan struct{}
}

func newPools(c *Card) *pools {
	express := min(expressStreams, c.limit/8/expressRoom)
	rest := c.limit - express*expressRoom
	bulk := min(max(rest/minBulkRoom, 1), BulkStreams)
	return &pools{
		bulk:       newPool(c, int(bulk), int(min(rest/bulk, math.MaxInt/2)), false),
		express:    newPool(c, int(express), expressRoom, true),
		largeSteps: newPool(c, largeStepStreams, math.MaxInt, false),
		smallSteps: newPool(c, expressStreams, math.MaxInt, true),
		vacating:   make(chan struct{}, 1),
		turns:      make(chan struct{}, secretTurns),
	}
}

// releaseMemory frees the idle streams that hold device memory.
func (p *pools) releaseMemory() error { return errors.Join(p.bulk.release(), p.express.release()) }

func (p *pools) release() error {
	return errors.Join(p.releaseMemory(), p.largeSteps.release(), p.smallSteps.release())
}

// vacate waits for the chunks in flight, frees their streams' memory, and calls f before it lets others in.
func (p *pools) vacate(ctx context.Context, f func() error) error {
	for _, tickets := range []chan struct{}{p.vacating, p.bulk.tickets, p.express.tickets} {
		for range cap(tickets) {
			select {
			case tickets <- struct{}{}:
				defer func() { <-tickets }()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	if err := p.releaseMemory(); err != nil {
		return err
	}
	return f()
}

// pool lends streams, first come first served. It makes them as they are needed.
type pool struct {
	card   *Card
	urgent bool
	// room bounds each of a stream's buffers.
	room    int
	tickets chan struct{}

	mu   sync.Mutex
	idle []*stream
	// largest is the most that any chunk has needed.
	largest sizes
}

func newPool(c *Card, streams, room int, urgent bool) *pool {
	return &pool{card: c, urgent: urgent, room: room, tickets: make(chan struct{}, streams)}
}

func (p *pool) streams() int { return cap(p.tickets) }

// level returns the buffers that a stream is to have for a chunk: those of the largest chunk so far.
// So a steady load stops allocating soon, and not stream by stream.
func (p *pool) level(need sizes) sizes {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.largest = sizes{max(p.largest.memory, need.memory), max(p.largest.staging, need.staging)}
	return p.largest
}

// borrow takes a ticket, and returns a stream. Both must be given back.
func (p *pool) borrow(ctx context.Context) (*stream, error) {
	select {
	case p.tickets <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return &stream{card: p.card, urgent: p.urgent}, nil
	}
	s := p.idle[last]
	p.idle = p.idle[:last]
	return s, nil
}

// addIdle takes back a stream that is empty.
func (p *pool) addIdle(s *stream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}

// release frees the streams that are not in use. It holds no lock while it waits for the driver.
func (p *pool) release() error {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.largest = sizes{}
	p.mu.Unlock()

	var errs []error
	for _, s := range idle {
		errs = append(errs, s.release())
	}
	return errors.Join(errs...)
}
