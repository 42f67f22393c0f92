package cuda

import (
	"math"
	"time"
)

// Stream is a queue of copies and launches that run in order.
type Stream uintptr

// Event marks a point in a stream.
type Event uintptr

// NewStream returns a stream that does not wait for the default stream. The
// blocks of an urgent stream start before the waiting blocks of other streams.
func (c *Context) NewStream(urgent bool) (Stream, error) {
	const nonBlocking = 1
	priority := 0
	if urgent {
		priority = -1
	}
	s, err := c.get("cuStreamCreateWithPriority", nonBlocking, uintptr(priority))
	return Stream(s), err
}

// DestroyStream releases a stream once its work has ended.
func (c *Context) DestroyStream(s Stream) error { return c.do("cuStreamDestroy_v2", uintptr(s)) }

// Synchronize waits for all the work in a stream.
func (c *Context) Synchronize(s Stream) error { return c.do("cuStreamSynchronize", uintptr(s)) }

// NewEvent returns an event. A thread that waits for a sleeping event gives up
// its core, and wakes later than one that spins.
func (c *Context) NewEvent(sleeping bool) (Event, error) {
	const blockingSync = 1
	var flags uintptr
	if sleeping {
		flags = blockingSync
	}
	e, err := c.get("cuEventCreate", flags)
	return Event(e), err
}

// DestroyEvent releases an event.
func (c *Context) DestroyEvent(e Event) error { return c.do("cuEventDestroy_v2", uintptr(e)) }

// Record places e after the work that is now in the stream.
func (c *Context) Record(s Stream, e Event) error {
	return c.do("cuEventRecord", uintptr(e), uintptr(s))
}

// Wait returns when the work before e has ended.
func (c *Context) Wait(e Event) error { return c.do("cuEventSynchronize", uintptr(e)) }

// Elapsed returns the device's time between two events that have both passed.
func (c *Context) Elapsed(from, to Event) (time.Duration, error) {
	milliseconds, err := c.get("cuEventElapsedTime", uintptr(from), uintptr(to))
	return time.Duration(float64(math.Float32frombits(uint32(milliseconds))) * float64(time.Millisecond)), err
}
