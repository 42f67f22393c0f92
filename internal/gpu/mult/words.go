package mult

import (
	"math/bits"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
)

// words is the form of the kernels that multiply numbers as they are: Coarse, Warp, and Fine on words.
type words struct{}

// overhead counts the squarings of DoublingSeed in kernels/common/schedule.cuh, and three more multiplications.
func (words) overhead(k *Kernel, _ batch.Shape) (multiplications int, fixed, busy time.Duration) {
	return bits.TrailingZeros(uint(k.Bits)) + 3, 0, 0
}

func (words) load(*card.Loader, *Kernel) func(schedule) Multiplier {
	return func(s schedule) Multiplier { return onWords{s} }
}

type onWords struct{ schedule }

func (onWords) MayDecline() bool { return false }

func (m onWords) Place(l *card.Layout, o Operands, widest int) Ladder {
	s := m.within(widest)
	return &wordLadder{schedule: s, operands: o, table: l.Scratch(s.padded(o.Count) * s.slots() * s.kernel.Width())}
}

// wordLadder has nothing to do but follow, since the first step reads X and the last writes Z.
type wordLadder struct {
	schedule
	operands Operands
	table    card.Region
}

func (*wordLadder) Prepare()          {}
func (*wordLadder) Enter(*card.Queue) {}
func (*wordLadder) Leave(*card.Queue) {}

func (l *wordLadder) Follow(q *card.Queue) {
	l.follow(q, l.kernel.spread(l.operands.Count), l.operands, l.table, card.Region{})
}
