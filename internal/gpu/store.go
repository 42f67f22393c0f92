package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/resident"
)

const (
	residentLanes = 16
	// Freeing a block waits for the whole card, so up to this many are kept for reuse.
	maxSpares      = 256
	blockAlignment = 256
)

// store is a card's memory for resident vectors. It shares the card's limit with the
// lanes, and each gives up what it is not using when the other runs short.
type store struct {
	// lanes have streams and staging, and no device memory.
	lanes *pool
	// forgone is the time that exponentiations would have saved, had every kernel been set up.
	forgone atomic.Int64
	// crowding is held while the lanes of batches are made to give way.
	crowding chan struct{}

	mu     sync.Mutex
	spares []*resident.Block // the oldest is first
	// unreported is the first failure to free a spare. It is not the fault of the step that met it.
	unreported error

	wiping sync.Mutex
	wiper  cuda.Stream
}

func (s *store) open(c *card) {
	s.lanes, s.crowding = &pool{card: c, tickets: make(chan struct{}, residentLanes)}, make(chan struct{}, 1)
}

func (c *card) outOfMemory(err error) bool {
	return errors.Is(device.Classify(c.Ordinal, err), device.ErrOutOfMemory)
}

// allocate returns device memory within the card's limit, and counts it.
func (c *card) allocate(size int) (cuda.Ptr, error) {
	p, err := c.allocateAsIs(size)
	if c.outOfMemory(err) && c.trim(0) > 0 {
		return c.allocateAsIs(size)
	}
	return p, err
}

func (c *card) allocateAsIs(size int) (cuda.Ptr, error) {
	for {
		held := c.deviceBytes.Load()
		if held+int64(size) > c.limit {
			cause := fmt.Errorf("%d bytes are wanted, and %d of the limit of %d are in use", size, held, c.limit)
			return 0, &device.Fault{Device: c.Ordinal, Kind: device.ErrOutOfMemory, Cause: cause}
		}
		if c.deviceBytes.CompareAndSwap(held, held+int64(size)) {
			break
		}
	}
	p, err := c.context.Alloc(size)
	if err != nil {
		c.deviceBytes.Add(-int64(size))
	}
	return p, err
}

// allocateBeforeLanes is allocate once the chunks in flight have ended, and their lanes are freed.
func (c *card) allocateBeforeLanes(ctx context.Context, size int) (cuda.Ptr, error) {
	for _, tickets := range []chan struct{}{c.store.crowding, c.bulk.tickets, c.express.tickets} {
		for range cap(tickets) {
			select {
			case tickets <- struct{}{}:
				defer func() { <-tickets }()
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
	}
	if err := errors.Join(c.bulk.release(), c.express.release()); err != nil {
		return 0, err
	}
	return c.allocate(size)
}

// lend returns a block: the smallest spare that wastes under a fifth of itself, or a new one.
func (c *card) lend(ctx context.Context, size int, secret bool) (*resident.Block, error) {
	size = ceilDiv(size, blockAlignment) * blockAlignment
	block := c.store.takeSpare(size, size+size/4)
	if block == nil {
		p, err := c.allocate(size)
		if c.outOfMemory(err) && int64(size) <= c.limit {
			p, err = c.allocateBeforeLanes(ctx, size)
		}
		if err != nil {
			return nil, err
		}
		block = &resident.Block{Address: uint64(p), Bytes: size}
	}
	block.Secret = secret
	return block, nil
}

func (s *store) takeSpare(least, most int) *resident.Block {
	s.mu.Lock()
	defer s.mu.Unlock()
	var best *resident.Block
	for _, b := range s.spares {
		if !b.Secret && b.Bytes >= least && b.Bytes <= most && (best == nil || cmp.Or(b.Bytes-best.Bytes, cmp.Compare(b.Address, best.Address)) < 0) {
			best = b
		}
	}
	s.spares = slices.DeleteFunc(s.spares, func(b *resident.Block) bool { return b == best })
	return best
}

// takeBack keeps a block as a spare. One that cannot be wiped now stays secret, and is not lent again.
func (c *card) takeBack(block *resident.Block) {
	block.Secret = block.Secret && c.fault(c.wipe(block)) != nil
	c.store.mu.Lock()
	c.store.spares = append(c.store.spares, block)
	c.store.mu.Unlock()
	c.trim(maxSpares)
}

func (c *card) wipe(block *resident.Block) (err error) {
	s := &c.store
	s.wiping.Lock()
	defer s.wiping.Unlock()
	if s.wiper == 0 {
		if s.wiper, err = c.context.NewStream(true); err != nil {
			return err
		}
	}
	if err := c.context.Zero(s.wiper, cuda.Ptr(block.Address), block.Bytes); err != nil {
		return err
	}
	return (&lane{card: c, stream: s.wiper}).abandon(nil, false)
}

// trim frees the oldest spares until `keep` are left.
func (c *card) trim(keep int) (freed int) {
	s := &c.store
	s.mu.Lock()
	defer s.mu.Unlock()
	freed = max(0, len(s.spares)-keep)
	for _, block := range s.spares[:freed] {
		if block.Secret {
			s.unreported = cmp.Or(s.unreported, c.wipe(block))
		}
		s.unreported = cmp.Or(s.unreported, c.context.Free(cuda.Ptr(block.Address)))
		c.deviceBytes.Add(-int64(block.Bytes))
	}
	s.spares = s.spares[freed:]
	return freed
}

// emptyStore frees the spares, and reports what has gone wrong in freeing any.
func (c *card) emptyStore() (err error) {
	c.trim(0)
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	err, c.store.unreported = c.store.unreported, nil
	return err
}

// releaseStore frees everything, once every block has been taken back.
func (c *card) releaseStore() error {
	err := c.emptyStore()
	if c.store.wiper != 0 {
		err = errors.Join(err, c.context.DestroyStream(c.store.wiper))
	}
	return errors.Join(err, c.store.lanes.release())
}
