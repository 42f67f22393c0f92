package card

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/round"
)

// Block is device memory that lasts from one call to the next. Blocks share the card's limit
// with the chunks' buffers, and each side gives up what it is not using when the other runs short.
type Block struct {
	Address cuda.Ptr
	Bytes   int
	// Secret has it wiped when it is freed.
	Secret bool
}

// blocks holds those that a card's users have freed.
type blocks struct {
	mu     sync.Mutex
	spares []spare // the oldest is first
	// abandoned has a channel for each queue that was left running, which is closed when it has ended.
	abandoned []<-chan struct{}
	// unreported is the first failure to free a spare. It is not the fault of the step that met it.
	unreported error

	// freeing is held while a spare goes back to the driver.
	freeing sync.Mutex

	wiping sync.Mutex
	wiper  *stream
}

// spare is a block that has been freed. One that is still secret could not be wiped, and is not lent again.
type spare struct {
	Block
	// users are the abandoned queues that may be reading or writing it.
	users []<-chan struct{}
	// unwanted has it go back to the driver once the card has no work, unless it is lent before that.
	unwanted bool
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (s spare) idle() bool {
	return !slices.ContainsFunc(s.users, func(done <-chan struct{}) bool { return !closed(done) })
}

// outlast keeps the blocks that are freed from now on out of use until a queue has ended.
func (b *blocks) outlast(ended <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.abandoned = slices.DeleteFunc(append(b.abandoned, ended), closed)
}

// awaitAbandoned returns when the queues that have been left running so far have ended.
func (b *blocks) awaitAbandoned() {
	b.mu.Lock()
	abandoned := slices.Clone(b.abandoned)
	b.mu.Unlock()
	for _, ended := range abandoned {
		<-ended
	}
}

// Alloc returns a block with any contents. Short of memory, it has the garbage collector look for blocks that were never freed.
func (c *Card) Alloc(ctx context.Context, size int, secret bool) (Block, error) {
	if err := c.settle(ctx); err != nil {
		return Block{}, err
	}
	size = round.Up(size, alignment)
	block, err := c.spareOrNew(ctx, size)
	if outOfMemory(err) && int64(size) <= c.limit {
		memory.Collect()
		block, err = c.spareOrNew(ctx, size)
	}
	block.Secret = secret
	return block, err
}

// spareOrNew returns the smallest spare that wastes under a fifth of itself, or else a new block. One that is small
// beside the limit may waste half: scratch has many sizes, and spares that are never reused would fill the limit.
func (c *Card) spareOrNew(ctx context.Context, size int) (Block, error) {
	const smallShare = 64
	most := size + size/4
	if int64(size) <= c.limit/smallShare {
		most = 2 * size
	}
	block, found := c.blocks.takeSpare(size, most)
	if found {
		return block, nil
	}
	return c.newBlock(ctx, size)
}

// newBlock waits for the driver only until ctx is done. A block that comes too late becomes a spare.
func (c *Card) newBlock(ctx context.Context, size int) (Block, error) {
	block := Block{Bytes: size}
	allocated := false
	allocate := func() (err error) {
		block.Address, err = c.allocate(size)
		allocated = err == nil
		return err
	}
	done, err := c.await(ctx, func() error {
		err := allocate()
		if outOfMemory(err) && int64(size) <= c.limit {
			c.blocks.awaitAbandoned()
			return c.pools.vacate(ctx, allocate)
		}
		return err
	})
	if err == nil {
		return block, nil
	}
	c.background.Go(func() {
		<-done
		if allocated {
			c.Free(block)
		}
	})
	return Block{}, err
}

func (b *blocks) takeSpare(least, most int) (Block, bool) {
	fits := func(s spare) bool { return s.Bytes >= least && s.Bytes <= most && !s.Secret && s.idle() }
	return b.take(fits, spare.before)
}

// take removes the best of some spares.
func (b *blocks) take(among func(spare) bool, better func(s, other spare) bool) (Block, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	best := -1
	for i, s := range b.spares {
		if among(s) && (best < 0 || better(s, b.spares[best])) {
			best = i
		}
	}
	if best < 0 {
		return Block{}, false
	}
	block := b.spares[best].Block
	b.spares = slices.Delete(b.spares, best, best+1)
	return block, true
}

// before orders spares by size and then by address, so that like calls get the same ones.
func (s spare) before(other spare) bool {
	return cmp.Or(cmp.Compare(s.Bytes, other.Bytes), cmp.Compare(s.Address, other.Address)) < 0
}

// Free wipes a block if it is secret, and keeps it as a spare. Every queue that used it must have had its End.
func (c *Card) Free(block Block) {
	if block.Secret && c.classify(c.wipe(block)) == nil {
		block.Secret = false
	}
	c.blocks.addSpare(block)
	c.blocks.keepNewest(maxSpares)
	c.tidy()
}

func (b *blocks) addSpare(block Block) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.abandoned = slices.DeleteFunc(b.abandoned, closed)
	b.spares = append(b.spares, spare{Block: block, users: slices.Clone(b.abandoned)})
}

func (c *Card) wipe(block Block) error {
	b := &c.blocks
	b.wiping.Lock()
	defer b.wiping.Unlock()
	if b.wiper == nil {
		b.wiper = &stream{card: c, urgent: true}
	}
	if err := b.wiper.open(); err != nil {
		return err
	}
	if err := c.context.Zero(b.wiper.handle, block.Address, block.Bytes); err != nil {
		return err
	}
	return b.wiper.drain(0)
}
