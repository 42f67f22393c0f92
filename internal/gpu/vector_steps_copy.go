package gpu

import (
	"unsafe"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/round"
)

// transferBytes is the most that is copied at once, while the host works on as much again.
const transferBytes = 8 << 20

// stage returns the half of the staging that was not returned last. No copy is using it,
// since one is queued only when the one before has ended.
func (s *Steps) stage(size int) (cuda.Pinned, error) {
	if err := s.begin(size > smallStepBytes); err != nil {
		return nil, err
	}
	if len(s.staging[0]) < size {
		if err := s.q.Wait(); err != nil {
			return nil, err
		}
		half := max(size, smallStepBytes/4)
		both := s.q.Staging(2 * half)
		if both == nil {
			return nil, s.q.Err()
		}
		s.staging = [2][]byte{both[:half], both[half:]}
	}
	s.half = 1 - s.half
	return s.staging[s.half][:size], nil
}

// upload sends n items of so many bytes. `fill` writes those from `first` on to the staging.
func (s *Steps) upload(to cuda.Ptr, n, width int, fill func(staging []byte, first int) error) error {
	most := max(1, transferBytes/width)
	for first := 0; first < n; first += most {
		staging, err := s.stage(min(most, n-first) * width)
		if err != nil {
			return err
		}
		s.Overlap()
		s.q.Fail(fill(staging, first))
		if err := s.q.Wait(); err != nil {
			return err
		}
		s.q.Upload(to+cuda.Ptr(first*width), staging)
	}
	return s.q.Err()
}

// Overlap leaves small steps waiting, since to start them apart takes longer than they do.
func (s *Steps) Overlap() {
	if s.large && s.q != nil {
		s.q.Flush()
	}
}

// allocScratch returns device memory that lasts until the stream ends.
func (s *Steps) allocScratch(bytes int) (cuda.Ptr, error) {
	block, err := s.Alloc(s.ctx, round.DivUp(bytes, wordBytes), s.secrecy != card.Public)
	if err != nil {
		return 0, err
	}
	s.scratch = append(s.scratch, block)
	return cuda.Ptr(block.Address), nil
}

// send copies a slice to scratch, and returns its address, or 0 for an empty one.
func send[T resident.List | resident.Level | uint32 | uint16 | byte](s *Steps, items []T) (cuda.Ptr, error) {
	if len(items) == 0 {
		return 0, nil
	}
	data := unsafe.Slice((*byte)(unsafe.Pointer(&items[0])), len(items)*int(unsafe.Sizeof(items[0])))
	to, err := s.allocScratch(len(data))
	if err != nil {
		return 0, err
	}
	return to, s.upload(to, len(data), 1, func(staging []byte, first int) error {
		return parallel.For(s.ctx, len(staging), 4*packBytes, func(lo, hi int) { copy(staging[lo:hi], data[first+lo:]) })
	})
}

// visit shows a visitor the numbers in the staging, which are those from `first` on.
func (s *Steps) visit(staging []byte, width, first int, v resident.Visitor) error {
	return parallel.ForWorkers(s.ctx, len(staging)/width, round.DivUp(packBytes, width), func() func(lo, hi int) {
		visit := v()
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visit(first+i, mult.Words(staging[i*width:][:width]))
			}
		}
	})
}

// Write has one part filled while the last is copied.
func (s *Steps) Write(z resident.Span, v resident.Visitor) error {
	width := z.Width * wordBytes
	return s.upload(address(z), z.Len, width, func(staging []byte, first int) error { return s.visit(staging, width, first, v) })
}

// Read visits one part while the next is copied.
func (s *Steps) Read(x resident.Span, v resident.Visitor) error {
	width := x.Width * wordBytes
	most := max(1, transferBytes/width)
	fetch := func(first int) (cuda.Pinned, error) {
		staging, err := s.stage(min(most, x.Len-first) * width)
		if err != nil {
			return nil, err
		}
		s.q.Download(staging, address(x)+cuda.Ptr(first*width))
		return staging, nil
	}
	coming, err := fetch(0)
	for first := 0; first < x.Len && err == nil; first += most {
		arrived := coming
		err = s.q.Wait()
		if err == nil && first+most < x.Len {
			coming, err = fetch(first + most)
			s.Overlap()
		}
		if err == nil {
			err = s.visit(arrived, width, first, v)
		}
	}
	return err
}
