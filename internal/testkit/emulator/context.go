package emulator

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"github.com/montgpu/montgpu/cuda"
)

// garbage is what new memory holds.
const garbage = 0xa5

// context is a [device.Context]. This file has its life and its memory.
type context struct {
	driver  *Driver
	ordinal int
	card    Card

	mu             sync.Mutex
	lost           error
	refusedRelease bool // a release was made to fail, so a leak is not the caller's fault
	nextHandle     uintptr
	allocated      int64
	clock          time.Duration // moved on by launches alone
	device, pinned map[uintptr][]byte
	streams        map[cuda.Stream]*stream
	events         map[cuda.Event]*event
	modules        map[cuda.Module]module
	functions      map[cuda.Function]function
}

func newContext(d *Driver, ordinal int) *context {
	return &context{
		driver: d, ordinal: ordinal, card: d.cards[ordinal],
		device: map[uintptr][]byte{}, pinned: map[uintptr][]byte{},
		streams: map[cuda.Stream]*stream{}, events: map[cuda.Event]*event{},
		modules: map[cuda.Module]module{}, functions: map[cuda.Function]function{},
	}
}

// call runs the hook and then, if the context is sound, f under its lock.
func (c *context) call(name string, f func() error) error {
	err := c.driver.hook(name, c.ordinal)
	c.mu.Lock()
	defer c.mu.Unlock()
	if failure, ok := errors.AsType[*cuda.Error](err); ok && failure.Sticky() && c.lost == nil {
		c.lost = err
	}
	switch {
	case c.lost != nil:
		return c.lost
	case err != nil:
		return err
	}
	return f()
}

// release is call for a method that removes a handle from a table.
func release[K comparable, V any](c *context, name string, table map[K]V, handle K, f func(V)) error {
	err := c.call(name, func() error {
		value, ok := table[handle]
		if !ok {
			return c.driver.complain(name + " of something that is not held")
		}
		delete(table, handle)
		f(value)
		return nil
	})
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.refusedRelease = true
	}
	return err
}

func (c *context) handle() uintptr {
	c.nextHandle++
	return c.nextHandle
}

func (c *context) Close() error {
	err := c.driver.hook("Close", c.ordinal)
	c.driver.locked(func() { c.driver.live-- })
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := len(c.device) + len(c.pinned) + len(c.streams) + len(c.events) + len(c.modules); held > 0 && !c.refusedRelease {
		return c.driver.complain(fmt.Sprintf("leaked %d allocations, %d pinned buffers, %d streams, %d events and %d modules",
			len(c.device), len(c.pinned), len(c.streams), len(c.events), len(c.modules)))
	}
	return err
}

func (c *context) FreeMemory() (free int64, err error) {
	err = c.call("FreeMemory", func() error {
		free = c.card.Memory - c.allocated
		return nil
	})
	return free, err
}

func (c *context) Alloc(n int) (p cuda.Ptr, err error) {
	err = c.call("Alloc", func() error {
		if c.allocated+int64(n) > c.card.Memory {
			return &cuda.Error{Call: "cuMemAlloc_v2", Code: cuda.CodeOutOfMemory}
		}
		memory := allocate(n)
		c.device[address(memory)], p = memory, cuda.Ptr(address(memory))
		c.allocated += int64(n)
		return nil
	})
	return p, err
}

func (c *context) Free(p cuda.Ptr) error {
	return release(c, "Free", c.device, uintptr(p), func(memory []byte) {
		c.allocated -= int64(len(memory))
		c.free(memory)
	})
}

func (c *context) AllocPinned(n int) (p cuda.Pinned, err error) {
	err = c.call("AllocPinned", func() error {
		p = allocate(n)
		c.pinned[address(p)] = p
		return nil
	})
	return p, err
}

func (c *context) FreePinned(p cuda.Pinned) error {
	return release(c, "FreePinned", c.pinned, address(p), c.free)
}

func (c *context) free(memory []byte) {
	if c.driver.Inspect != nil {
		c.driver.Inspect(memory)
	}
	if !deallocate(memory) {
		_ = c.driver.complain("a write past the end of an allocation")
	}
}

func (c *context) scrub() (written int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, allocations := range []map[uintptr][]byte{c.device, c.pinned} {
		for _, memory := range allocations {
			written += len(memory) - bytes.Count(memory, []byte{0}) - bytes.Count(memory, []byte{garbage})
			clear(memory)
		}
	}
	return written
}

func (c *context) holds(text []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, allocations := range []map[uintptr][]byte{c.device, c.pinned} {
		for _, memory := range allocations {
			if bytes.Contains(memory, text) {
				return true
			}
		}
	}
	return false
}

// within returns n bytes at an address, which one of the allocations must hold.
func (c *context) within(allocations map[uintptr][]byte, at uintptr, n int) ([]byte, error) {
	for base, memory := range allocations {
		if at >= base && at-base+uintptr(n) <= uintptr(len(memory)) {
			return memory[at-base:][:n], nil
		}
	}
	return nil, c.driver.complain(fmt.Sprintf("a copy of %d bytes is outside every allocation of its kind", n))
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
