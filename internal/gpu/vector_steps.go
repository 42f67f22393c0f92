package gpu

import (
	"cmp"
	"context"
	"time"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/round"
)

// A step is small if it is predicted to take no longer than this, or copies no more than that.
const (
	smallStepTime  = 2 * time.Millisecond
	smallStepBytes = 256 << 10
)

// Steps is a [resident.Stream] on a card. It has an urgent queue for as long as its steps
// are small, so that small work never waits behind large work.
type Steps struct {
	*Machine
	ctx     context.Context
	secrecy card.Secrecy

	// q is nil until the first step.
	q     *card.Queue
	large bool
	// staging is the two halves that copies use in turn, and `half` says which was used last.
	staging [2][]byte
	half    int
	scratch []*resident.Block
}

// Context returns the one under which the steps run.
func (s *Steps) Context() context.Context { return s.ctx }

// begin makes sure that q suits the next step.
func (s *Steps) begin(large bool) (err error) {
	if s.q != nil && (s.large || !large) {
		return s.q.Err()
	}
	if err := s.endQueue(); err != nil {
		return err
	}
	s.large = large
	s.q, err = s.card.Queue(s.ctx, !large, s.secrecy)
	return err
}

// endQueue waits for the steps so far, and gives the queue back.
func (s *Steps) endQueue() error {
	q := s.q
	if q == nil {
		return nil
	}
	s.q, s.staging = nil, [2][]byte{}
	return q.End()
}

// End waits for the steps, and frees their scratch.
func (s *Steps) End(failure error) error {
	if s.q != nil {
		s.q.Fail(failure)
	}
	failure = cmp.Or(s.endQueue(), failure)
	for _, block := range s.scratch {
		s.Free(block)
	}
	return failure
}

// launch runs a kernel of resident.cu for n items, each of which makes so many
// multiplications. It adds the last two arguments, which are a range of items.
func (s *Steps) launch(k card.Function, n, multiplications int, args ...uint64) error {
	timeOf := func(n int) time.Duration { return time.Duration(max(1, multiplications)) * s.kernel.Multiplication(n) }
	wave := s.wave()
	if err := s.begin(n > wave || timeOf(n) > smallStepTime); err != nil {
		return err
	}
	s.q.Cut(round.DivUp(n, wave), timeOf(wave), func(firstWave, endWave int) {
		first, end := firstWave*wave, min(endWave*wave, n)
		grid := card.Grid{Blocks: round.DivUp(end-first, s.kernel.Items), Threads: k.Threads}
		s.q.Launch(k, grid, timeOf(end-first), append(args[:len(args):len(args)], uint64(first), uint64(end))...)
	})
	return s.q.Err()
}

func arg(x resident.Span) uint64 { return uint64(address(x)) }

func operands(z, x, y, m resident.Span, more ...uint64) []uint64 {
	return append([]uint64{arg(z), arg(x), arg(y), arg(m), uint64(x.Len), uint64(y.Len), uint64(m.Len)}, more...)
}

// Apply sets z to x op y.
func (s *Steps) Apply(op resident.Op, z, x, y, m resident.Span) error {
	if op == resident.Multiply {
		return s.launch(s.multiply, z.Len, 1, operands(z, x, y, m, 0, 0)...)
	}
	return s.launch(s.add, z.Len, 1, operands(z, x, y, m, uint64(op))...)
}

// Fold multiplies the numbers of each list.
func (s *Steps) Fold(z, x, one, m resident.Span, lists []resident.List, index []uint32) error {
	listsAt, err := send(s, lists)
	if err != nil {
		return err
	}
	indexAt, err := send(s, index)
	if err != nil {
		return err
	}
	return s.launch(s.multiply, len(lists), int(lists[0].Count), operands(z, x, one, m, uint64(listsAt), uint64(indexAt))...)
}
