package emulator

import (
	"errors"
	"sync"
	"time"

	"github.com/montgpu/montgpu/cuda"
)

// stream holds work back until something waits for it.
type stream struct {
	running      sync.Mutex
	queue        []func() error // under the context's lock
	queued, done int
}

type event struct {
	stream   *stream
	position int
	// passed is the card's clock when the event passed, which is never 0.
	passed time.Duration
}

func (c *context) NewStream(bool) (s cuda.Stream, err error) {
	err = c.call("NewStream", func() error {
		s = cuda.Stream(c.handle())
		c.streams[s] = &stream{}
		return nil
	})
	return s, err
}

func (c *context) DestroyStream(s cuda.Stream) error {
	return release(c, "DestroyStream", c.streams, s, func(*stream) {})
}

func (c *context) NewEvent(bool) (e cuda.Event, err error) {
	err = c.call("NewEvent", func() error {
		e = cuda.Event(c.handle())
		c.events[e] = &event{}
		return nil
	})
	return e, err
}

func (c *context) DestroyEvent(e cuda.Event) error {
	return release(c, "DestroyEvent", c.events, e, func(*event) {})
}

// enqueue adds to a stream the work that prepare returns.
func (c *context) enqueue(name string, s cuda.Stream, prepare func() (func() error, error)) error {
	return c.call(name, func() error {
		target := c.streams[s]
		if target == nil {
			return c.driver.complain(name + " on a stream that is not held")
		}
		work, err := prepare()
		if err == nil {
			target.queue = append(target.queue, work)
			target.queued++
		}
		return err
	})
}

// drain does a stream's work, up to a position.
func (c *context) drain(s *stream, position int) error {
	s.running.Lock()
	defer s.running.Unlock()
	for s.done < position {
		c.mu.Lock()
		work := s.queue[0]
		s.queue = s.queue[1:]
		c.mu.Unlock()
		s.done++
		if err := work(); err != nil {
			return err
		}
	}
	return nil
}

func (c *context) Synchronize(s cuda.Stream) error {
	var mark event
	if err := c.enqueue("Synchronize", s, func() (func() error, error) { return c.place(&mark, s), nil }); err != nil {
		return err
	}
	return c.drain(mark.stream, mark.position)
}

// place makes e mark the end of a stream, and returns the work that passes it.
func (c *context) place(e *event, s cuda.Stream) func() error {
	*e = event{stream: c.streams[s], position: c.streams[s].queued + 1}
	position := e.position
	return func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if e.position == position {
			e.passed = 1 + c.clock
		}
		return nil
	}
}

func (c *context) Record(s cuda.Stream, e cuda.Event) error {
	return c.enqueue("Record", s, func() (func() error, error) { return c.place(c.events[e], s), nil })
}

func (c *context) Wait(e cuda.Event) error {
	var mark event
	err := c.call("Wait", func() error {
		mark = *c.events[e]
		return nil
	})
	if err != nil || mark.stream == nil {
		return err
	}
	return c.drain(mark.stream, mark.position)
}

func (c *context) Elapsed(from, to cuda.Event) (d time.Duration, err error) {
	err = c.call("Elapsed", func() error {
		start, end := c.events[from].passed, c.events[to].passed
		if start == 0 || end == 0 {
			return c.driver.complain("Elapsed between events that were not both waited for")
		}
		d = end - start
		return nil
	})
	return d, err
}

func (c *context) transfer(name string, s cuda.Stream, p cuda.Ptr, host cuda.Pinned, move func(device []byte)) error {
	return c.enqueue(name, s, func() (func() error, error) {
		_, hostErr := c.within(c.pinned, address(host), len(host))
		return c.onMemory(p, len(host), move, hostErr)
	})
}

// onMemory returns work on n bytes of device memory, which must be held both now and when it is done.
func (c *context) onMemory(p cuda.Ptr, n int, f func(device []byte), other error) (func() error, error) {
	_, err := c.within(c.device, uintptr(p), n)
	return func() error {
		c.mu.Lock()
		memory, err := c.within(c.device, uintptr(p), n)
		c.mu.Unlock()
		if err == nil {
			f(memory)
		}
		return err
	}, errors.Join(err, other)
}

func (c *context) Upload(s cuda.Stream, dst cuda.Ptr, src cuda.Pinned) error {
	return c.transfer("Upload", s, dst, src, func(device []byte) { copy(device, src) })
}

func (c *context) Download(s cuda.Stream, dst cuda.Pinned, src cuda.Ptr) error {
	return c.transfer("Download", s, src, dst, func(device []byte) { copy(dst, device) })
}

func (c *context) Zero(s cuda.Stream, dst cuda.Ptr, n int) error {
	return c.enqueue("Zero", s, func() (func() error, error) {
		return c.onMemory(dst, n, func(device []byte) { clear(device) }, nil)
	})
}
