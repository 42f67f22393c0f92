package card

import (
	"cmp"
	"errors"
	"math/bits"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/cuda"
)

// Freeing a buffer waits for the whole card, so buffers start large enough to seldom grow.
const (
	minDeviceBuffer = expressRoom
	minPinnedBuffer = 1 << 20
	// maxSlack bounds what a buffer has to spare, so that large ones leave room for vectors.
	maxSlack = 64 << 20
)

// sizes is the bytes of a buffer on the device, and of its staging in pinned host memory.
type sizes struct{ memory, staging int }

// stream is what a pool keeps from one queue to the next: a stream of the driver with its
// events and buffers. It makes each part when first asked to.
type stream struct {
	card   *Card
	urgent bool

	handle cuda.Stream
	// began and ended enclose the kernels. The host waits on spin or on sleep.
	began, ended, spin, sleep cuda.Event

	memory     cuda.Ptr
	memorySize int
	staging    cuda.Pinned

	// sides are the streams of [Queue.Fork].
	sides []*stream
}

func (s *stream) events() [4]*cuda.Event {
	return [...]*cuda.Event{&s.began, &s.ended, &s.spin, &s.sleep}
}

// open makes the driver's stream and events, unless they are there.
func (s *stream) open() (err error) {
	if s.handle == 0 {
		if s.handle, err = s.card.context.NewStream(s.urgent); err != nil {
			return err
		}
	}
	for _, e := range s.events() {
		if *e != 0 {
			continue
		}
		if *e, err = s.card.context.NewEvent(e == &s.sleep); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) holds(need sizes) bool {
	return s.memorySize >= need.memory && len(s.staging) >= need.staging
}

// grow gives the stream buffers of at least the given sizes, and at most `room`.
func (s *stream) grow(need sizes, room int) (err error) {
	generous := func(need, least int) int {
		return min(max(1<<bits.Len(uint(need-1)), least), need+maxSlack, room)
	}
	if s.memorySize < need.memory {
		if err := s.freeMemory(); err != nil {
			return err
		}
		size := generous(need.memory, minDeviceBuffer)
		if s.memory, err = s.card.allocate(size); err != nil {
			return err
		}
		s.memorySize = size
	}
	if len(s.staging) < need.staging {
		if err := s.freeStaging(); err != nil {
			return err
		}
		s.staging, err = s.card.context.AllocPinned(generous(need.staging, minPinnedBuffer))
		s.card.pinnedBytes.Add(int64(len(s.staging)))
	}
	return err
}

// spinners counts the threads that are spinning on a stream.
var spinners atomic.Int32

// wait returns when the stream is empty. Waking a sleeping thread adds too
// much to a short wait, so a few threads at a time spin instead.
func (s *stream) wait(expected time.Duration) error {
	const longestSpin = 10 * time.Millisecond
	event := s.sleep
	if expected < longestSpin {
		if int(spinners.Add(1)) <= 1+runtime.GOMAXPROCS(0)/4 {
			event = s.spin
		}
		defer spinners.Add(-1)
	}
	if err := s.card.context.Record(s.handle, event); err != nil {
		return err
	}
	return s.card.context.Wait(event)
}

// drain empties the stream after a failure, and zeroes its first `wipe` bytes of device memory.
func (s *stream) drain(wipe int) error {
	if s.handle == 0 {
		return nil
	}
	var err error
	wipe = min(wipe, s.memorySize)
	if wipe > 0 {
		err = s.card.context.Zero(s.handle, s.memory, wipe)
	}
	return cmp.Or(s.card.context.Synchronize(s.handle), err)
}

func (s *stream) freeMemory() error {
	size := s.memorySize
	if size == 0 {
		return nil
	}
	s.memorySize = 0
	return s.card.free(s.memory, size)
}

func (s *stream) freeStaging() error {
	staging := s.staging
	if staging == nil {
		return nil
	}
	s.card.pinnedBytes.Add(-int64(len(staging)))
	s.staging = nil
	return s.card.context.FreePinned(staging)
}

func (s *stream) release() error {
	errs := []error{s.freeMemory(), s.freeStaging()}
	for _, side := range s.sides {
		errs = append(errs, side.release())
	}
	for _, e := range s.events() {
		if *e != 0 {
			errs = append(errs, s.card.context.DestroyEvent(*e))
		}
	}
	if s.handle != 0 {
		errs = append(errs, s.card.context.DestroyStream(s.handle))
	}
	return errors.Join(errs...)
}
