package card

import (
	"cmp"
	"errors"

	"github.com/montgpu/montgpu/internal/device"
)

// To give a block back, the driver waits for all that the GPU is doing, which on a busy card takes
// about a launch each time. So spares go back only while the card has no work, or when memory runs short.

// maxSpares is how many a card keeps while it has no work.
const maxSpares = 256

// Trim gives all spares back to the driver, or has that done as soon as the card has no work. It reports what has
// gone wrong in freeing any so far, but nothing of a lost context, which has nothing left to release.
func (c *Card) Trim() error {
	c.blocks.keepNewest(0)
	c.freeUnwanted()
	err := c.classify(c.blocks.takeUnreported())
	if errors.Is(err, device.ErrContextLost) {
		return nil
	}
	return err
}

// releaseBlocks frees everything, once every block has been freed.
func (c *Card) releaseBlocks() error {
	err := c.Trim()
	if c.blocks.wiper != nil {
		err = errors.Join(err, c.blocks.wiper.release())
	}
	return err
}

// enter gives the card a user, who must call `leave` once. That reports whether there was no other meanwhile.
func (c *Card) enter() (leave func() (alone bool)) {
	left := c.users.Enter()
	return func() bool {
		defer c.tidy()
		return left()
	}
}

// tidy has the unwanted spares freed in the background, if the card has no work.
func (c *Card) tidy() {
	if c.users.None() && !c.closed.Load() && c.blocks.anyUnwanted() {
		c.background.Go(c.freeUnwanted)
	}
}

// freeUnwanted stops when the card has work again. The last user to leave then takes it up.
func (c *Card) freeUnwanted() {
	c.blocks.awaitAbandoned()
	for freed := true; freed && c.users.None(); {
		freed = c.freeSpare(func(s spare) bool { return s.unwanted && s.idle() }, 0)
	}
}

// freeSpare gives one of some spares back to the driver: the oldest that has enough bytes, so that
// those in steady use stay, or else the largest. It reports false if there is none.
func (c *Card) freeSpare(among func(spare) bool, enough int) bool {
	b := &c.blocks
	b.freeing.Lock()
	defer b.freeing.Unlock()
	block, found := b.take(among, func(s, older spare) bool { return older.Bytes < min(enough, s.Bytes) })
	if !found {
		return false
	}
	if block.Secret {
		b.addUnreported(c.wipe(block))
	}
	b.addUnreported(c.free(block.Address, block.Bytes))
	return true
}

// keepNewest marks all spares but the newest n as unwanted.
func (b *blocks) keepNewest(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range len(b.spares) - n {
		b.spares[i].unwanted = true
	}
}

func (b *blocks) anyUnwanted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.spares) > 0 && b.spares[0].unwanted
}

func (b *blocks) addUnreported(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unreported = cmp.Or(b.unreported, err)
}

func (b *blocks) takeUnreported() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.unreported
	b.unreported = nil
	return err
}
