package ecm

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// Search tries the curves from FirstSigma on, modulo an odd N above 2, until one finds a factor or Count have not.
type Search struct {
	N          *big.Int
	FirstSigma uint32
	Count      int
	// Tried counts the curves that have finished and been looked at. Begun has the next ones, in order.
	Tried int
	Begun []*Curve
	// Factor, if not nil, is what the last of the tried curves has found, in its Stage.
	Factor *big.Int
	Stage  int
}

// Left returns how many more curves it may try.
func (s *Search) Left() int {
	if s.Factor != nil {
		return 0
	}
	return s.Count - s.Tried
}

// Finished returns how many of the begun curves have finished, up to the first that has not.
func (s *Search) Finished(p *Program) (curves int) {
	for curves < len(s.Begun) && p.Finished(s.Begun[curves]) {
		curves++
	}
	return curves
}

// Take counts so many of the begun curves as tried. If a factor has been found, it drops the others.
func (s *Search) Take(curves int) {
	s.Tried += curves
	s.Begun = slices.Delete(s.Begun, 0, curves)
	if s.Left() == 0 {
		s.Begun = nil
	}
}

// Begin returns so many of its next curves, which it begins if need be.
func (s *Search) Begin(count int) []*Curve {
	fresh := make([]Curve, max(0, count-len(s.Begun)))
	for i := range fresh {
		fresh[i].N = s.N
		fresh[i].Sigma = s.FirstSigma + uint32(s.Tried+len(s.Begun))
		s.Begun = append(s.Begun, &fresh[i])
	}
	return s.Begun[:count]
}

// Queue shares a machine between the searches of one program, on numbers that the same kernels serve.
type Queue struct {
	*Program
	// Bits is the length of the longest number.
	Bits int
	// open has the searches that have curves left. The last leg was drawn from the first `drawn` of them.
	open  []*Search
	drawn int
	// waiting counts the curves that the others have left, and ahead the rounds that those have done.
	waiting int
	ahead   int
}

// Queues returns those of some searches, in the order of their first numbers.
func (p *Program) Queues(searches []*Search) (queues []*Queue) {
	bySize := map[int]*Queue{}
	for _, s := range searches {
		if s.Left() == 0 {
			continue
		}
		size := kernels.ECMSize(s.N.BitLen())
		q := bySize[size]
		if q == nil {
			q = &Queue{Program: p}
			bySize[size] = q
			queues = append(queues, q)
		}
		q.Bits = max(q.Bits, s.N.BitLen())
		q.open = append(q.open, s)
		q.tally(s, 1)
	}
	return queues
}

// tally adds a search to the queue's totals, or with -1 takes it off.
func (q *Queue) tally(s *Search, sign int) {
	q.waiting += sign * s.Left()
	for _, c := range s.Begun {
		q.ahead += sign * q.roundsTo(q.markOf(c.Position))
	}
}

// Numbers returns how many have curves left.
func (q *Queue) Numbers() int { return len(q.open) }

// Curves returns how many are in sight. Between [Queue.Next] and [Queue.Settle] it leaves some out.
func (q *Queue) Curves() int { return q.waiting }

// WorkLeft is Curves, with each that has begun counted as the part that it has yet to do.
func (q *Queue) WorkLeft() float64 { return float64(q.waiting) - float64(q.ahead)/float64(q.Rounds()) }

// Wave is what a back end runs at once.
type Wave struct {
	// Curves is how many it has room for. A number's curves take up that room in multiples of Unit.
	Curves, Unit int
	// Rounds is about how long it should run.
	Rounds int
}

// Next returns a leg for a back end, which has no curves if the next ones have all finished.
//
// The curves that are next in turn may be at several positions, if another back end has begun some.
// Then the leg takes the hindmost as far as the others.
func (q *Queue) Next(w Wave) *Leg {
	shares := q.shares(w)
	for ; q.drawn < len(shares); q.drawn++ {
		q.tally(q.open[q.drawn], -1)
	}
	inTurn := q.begin(shares)

	from := q.finish()
	for _, c := range inTurn {
		from = min(from, q.markOf(c.Position))
	}
	to := q.after(from, w.Rounds)
	hindmost := inTurn[:0]
	for _, c := range inTurn {
		if at := q.markOf(c.Position); at > from {
			to = min(to, at)
		} else if at < q.finish() {
			hindmost = append(hindmost, c)
		}
	}
	return q.newLeg(hindmost, from, to)
}

// begin returns so many curves of each of the first searches. One core would take longer to make them than a GPU to run them.
func (q *Queue) begin(counts []int) []*Curve {
	const grain = 1024
	curves := make([][]*Curve, len(counts))
	_ = parallel.Each(context.Background(), len(counts), grain, func(i int) { // only its context could fail it
		curves[i] = q.open[i].Begin(counts[i])
	})
	return slices.Concat(curves...)
}

// shares returns how many curves of each of the first searches a wave takes.
//
// The curves that run beside one that finds a factor are wasted, so the searches share the wave evenly. But one that has
// lasted wastes little with a quarter of the curves that it has tried, and takes so many. So long searches end in order.
func (q *Queue) shares(w Wave) (counts []int) {
	room := w.Curves
	counts = make([]int, 0, min(room, len(q.open)))
	for even, grown := round.DivUp(room, len(q.open)), true; grown; even *= 2 {
		grown = false
		for i := 0; i < len(q.open) && room > 0; i++ {
			if i == len(counts) {
				counts = append(counts, 0)
			}
			s := q.open[i]
			more := min(round.Up(max(even, s.Tried/4), w.Unit), s.Left()-counts[i], room)
			counts[i] += more
			room -= round.Up(more, w.Unit)
			grown = grown || more > 0
		}
	}
	return counts
}

// Settle passes the searches that legs have been drawn from to f, which takes their finished curves. It then drops those that have ended.
func (q *Queue) Settle(f func([]*Search)) {
	drawn := q.open[:q.drawn]
	f(drawn)
	// Those that go on move up to the rest, which may be many more.
	first := len(drawn)
	for _, s := range slices.Backward(drawn) {
		if s.Left() > 0 {
			first--
			q.open[first] = s
			q.tally(s, 1)
		}
	}
	q.open, q.drawn = q.open[first:], 0
}
