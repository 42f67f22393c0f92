package card

import (
	"errors"
	"fmt"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
)

func outOfMemory(err error) bool { return errors.Is(err, device.ErrOutOfMemory) }

// Halving calls try with so many bytes of room, and for as long as that runs out of
// memory, again with half as many. The last try has `least`.
func Halving(room, least int, try func(room int) error) error {
	for {
		err := try(room)
		if !outOfMemory(err) || room <= least {
			return err
		}
		room = max(room/2, least)
	}
}

// allocate returns device memory within the card's limit. It gives up as many spare blocks as it must.
func (c *Card) allocate(size int) (cuda.Ptr, error) {
	p, err := c.allocateAsIs(size)
	// The last try is for what others have freed meanwhile.
	for freed := true; freed && outOfMemory(err); {
		lacking := size
		if over := c.deviceBytes.Load() + int64(size) - c.limit; over > 0 {
			lacking = int(over)
		}
		freed = c.freeSpare(spare.idle, lacking)
		p, err = c.allocateAsIs(size)
	}
	return p, err
}

func (c *Card) allocateAsIs(size int) (cuda.Ptr, error) {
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
	return p, c.classify(err)
}

func (c *Card) free(p cuda.Ptr, size int) error {
	defer c.deviceBytes.Add(-int64(size))
	return c.context.Free(p)
}
