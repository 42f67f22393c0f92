package gpu

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"time"
	"unsafe"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
)

// transferBytes is the most that is copied at once, while the host works on as much again.
const transferBytes = 8 << 20

// stream is a [resident.Stream] on a lane. It queues launches until they would take
// as long as one may, so that it can be cancelled as a batch can.
type stream struct {
	*machine
	ctx    context.Context
	secret bool
	lane   *lane

	// queued is the predicted time of the launches since the last wait.
	queued time.Duration
	// half says which half of the staging is next, and staged how much of each has been used.
	half, staged int
	scratch      []*resident.Block
}

func (s *stream) End(failure error) error {
	if failure == nil {
		failure = s.wait()
	}
	if failure != nil {
		failure = s.lane.abandon(failure, false)
	}
	s.wipeStaging()
	s.card.store.lanes.giveBack(s.lane)
	s.freeScratch()
	return s.card.fault(failure)
}

// borrow returns device memory that lasts until freeScratch.
func (s *stream) borrow(size int) (cuda.Ptr, error) {
	block, err := s.card.lend(s.ctx, size, s.secret)
	if err != nil {
		return 0, err
	}
	s.scratch = append(s.scratch, block)
	return cuda.Ptr(block.Address), nil
}

func (s *stream) freeScratch() {
	for _, block := range s.scratch {
		s.Free(block)
	}
	s.scratch = nil
}

// wait returns when the stream is empty, and counts the time from its first launch to the end of its last.
func (s *stream) wait() error {
	queued := s.queued
	s.queued = 0
	if err := s.lane.wait(queued); err != nil || queued == 0 {
		return cmp.Or(err, s.ctx.Err())
	}
	busy, err := s.card.context.Elapsed(s.lane.began, s.lane.ended)
	s.backend.kernelTime.Add(int64(busy))
	return cmp.Or(err, s.ctx.Err())
}

// launch queues kernels that are predicted to take so long.
func (s *stream) launch(predicted time.Duration, launches ...cuda.Launch) (err error) {
	gpu, l := s.card.context, s.lane
	if s.queued > 0 && s.queued+predicted > launchTime {
		err = s.wait()
	}
	if s.queued == 0 && err == nil {
		err = gpu.Record(l.stream, l.began)
	}
	for _, launch := range launches {
		if err == nil {
			err = gpu.Launch(l.stream, launch)
		}
	}
	if err != nil {
		return err
	}
	s.queued += max(predicted, callTime/4)
	return gpu.Record(l.stream, l.ended)
}

// launchItems runs a kernel of resident.cu for n items, each of which makes so many
// multiplications. It adds the last two arguments.
func (s *stream) launchItems(f cuda.Function, n, multiplies int, args ...uint64) error {
	k := s.kernel
	timeOf := func(n int) time.Duration {
		return time.Duration(max(1, multiplies)) * multiplications(s.card.Device, k, n)
	}
	most := s.wave * max(1, int(launchTime/timeOf(s.wave)))
	for first := 0; first < n; first += most {
		count := min(most, n-first)
		err := s.launch(timeOf(count), cuda.Launch{
			Function: f, Blocks: ceilDiv(count, k.Tasks), Threads: k.Threads, Shared: k.Shared,
			Args: append(args[:len(args):len(args)], uint64(first), uint64(first+count)),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// address returns where a span lies, or 0 if it has no block.
func address(x resident.Span) uint64 {
	if x.Block == nil {
		return 0
	}
	return x.Block.Address + uint64(x.Offset)*(bits.UintSize/8)
}

func operands(z, x, y, m resident.Span, more ...uint64) []uint64 {
	return append([]uint64{address(z), address(x), address(y), address(m), uint64(x.Len), uint64(y.Len), uint64(m.Len)}, more...)
}

func (s *stream) Apply(op resident.Op, z, x, y, m resident.Span) error {
	if op == resident.Multiply {
		return s.launchItems(s.multiply, z.Len, 1, operands(z, x, y, m, 0, 0)...)
	}
	return s.launchItems(s.add, z.Len, 1, operands(z, x, y, m, uint64(op))...)
}

func (s *stream) Fold(z, x, one, m resident.Span, lists []resident.List, index []uint32) error {
	listsAt, err := send(s, lists)
	if err != nil {
		return err
	}
	indexAt, err := send(s, index)
	if err != nil {
		return err
	}
	return s.launchItems(s.multiply, len(lists), int(lists[0].Count), operands(z, x, one, m, uint64(listsAt), uint64(indexAt))...)
}

func (s *stream) Powers(z, m resident.Span, p resident.Powers) error {
	perDigit := p.Terms
	if p.FixedWindow == 0 {
		perDigit += p.Window
	}
	most := max(1, int(launchTime/(time.Duration(perDigit)*multiplications(s.card.Device, s.kernel, min(z.Len, s.wave)))))
	for high := p.Digits; high > 0; high -= most {
		low := max(0, high-most)
		err := s.launchItems(s.powers, z.Len, (high-low)*perDigit, address(z), address(p.Table), address(p.Y), address(m),
			uint64(p.Y.Width*bits.UintSize/32), uint64(m.Len), uint64(p.Columns), uint64(p.Terms), uint64(p.Window), uint64(p.FixedWindow),
			flag(p.Secret), flag(high == p.Digits), uint64(high), uint64(low))
		if err != nil {
			return err
		}
	}
	return nil
}

func flag(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// stage returns the half of the staging that was not returned last. No copy is using it,
// since one is queued only on an empty stream.
func (s *stream) stage(size int) (cuda.Pinned, error) {
	l := s.lane
	if len(l.staging) < 2*size {
		if err := s.wait(); err != nil {
			return nil, err
		}
		s.wipeStaging()
		if err := l.reserve(0, 2*size, math.MaxInt); err != nil {
			return nil, err
		}
	}
	s.half, s.staged = 1-s.half, max(s.staged, size)
	return l.staging[s.half*len(l.staging)/2:][:size], nil
}

func (s *stream) wipeStaging() {
	if staging := s.lane.staging; s.secret {
		clear(staging[:s.staged])
		clear(staging[len(staging)/2:][:s.staged])
	}
	s.staged = 0
}

// upload sends n items of so many bytes. pack fills the staging with those from `first` on.
func (s *stream) upload(to cuda.Ptr, n, width int, pack func(staging []byte, first int) error) error {
	most := max(1, transferBytes/width)
	for first := 0; first < n; first += most {
		staging, err := s.stage(min(most, n-first) * width)
		if err == nil {
			err = pack(staging, first)
		}
		if err == nil {
			err = s.push(to+cuda.Ptr(first*width), staging)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) push(to cuda.Ptr, staging cuda.Pinned) error {
	if err := s.wait(); err != nil {
		return err
	}
	return s.card.context.Upload(s.lane.stream, to, staging)
}

// send copies a slice to scratch, and returns its address, or 0 for an empty one.
func send[T resident.List | uint32](s *stream, items []T) (cuda.Ptr, error) {
	if len(items) == 0 {
		return 0, nil
	}
	data := unsafe.Slice((*byte)(unsafe.Pointer(&items[0])), len(items)*int(unsafe.Sizeof(items[0])))
	to, err := s.borrow(len(data))
	if err != nil {
		return 0, err
	}
	return to, s.upload(to, len(data), 1, func(staging []byte, first int) error {
		return parallel.For(s.ctx, len(staging), 4*packBytes, func() func(lo, hi int) {
			return func(lo, hi int) { copy(staging[lo:hi], data[first+lo:]) }
		})
	})
}

// visit shows a visitor the numbers in the staging, which are those from `first` on.
func (s *stream) visit(staging []byte, width, first int, v resident.Visitor) error {
	return parallel.For(s.ctx, len(staging)/width, ceilDiv(packBytes, width), func() func(lo, hi int) {
		visit := v()
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visit(first+i, slot(staging, 0, width, i))
			}
		}
	})
}

func (s *stream) Write(z resident.Span, v resident.Visitor) error {
	width := z.Width * bits.UintSize / 8
	return s.upload(cuda.Ptr(address(z)), z.Len, width, func(staging []byte, first int) error { return s.visit(staging, width, first, v) })
}

// Read visits one part while the next is copied.
func (s *stream) Read(x resident.Span, v resident.Visitor) (err error) {
	width := x.Width * bits.UintSize / 8
	most := max(1, transferBytes/width)
	var arrived, coming cuda.Pinned
	for first := 0; first < x.Len+most && err == nil; first, arrived = first+most, coming {
		if err = s.wait(); err == nil && first < x.Len {
			if coming, err = s.stage(min(most, x.Len-first) * width); err == nil {
				err = s.card.context.Download(s.lane.stream, coming, cuda.Ptr(address(x))+cuda.Ptr(first*width))
			}
		}
		if err == nil && first > 0 {
			err = s.visit(arrived, width, first-most, v)
		}
	}
	return err
}
