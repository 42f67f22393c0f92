package ecm

import (
	"math/big"
	"slices"
)

// Range is the integers from First up to, but not including, End.
type Range struct{ First, End int }

// Len returns how many there are.
func (r Range) Len() int { return r.End - r.First }

// A Leg takes some curves from one position to another. A back end loads their first StateSlots slots, does
// the steps of Ladder, the rounds of Begin, the blocks of Gather and the rounds of End, and calls Store.
type Leg struct {
	*Program
	// Curves has those of one N next to each other.
	Curves         []*Curve
	Ladder, Gather Range
	Begin, End     []Round

	to Position
	// live lists the slots that matter there.
	live []Slot
}

// A mark is a position as one number: the ladder's steps, plus the blocks of stage 2.
type mark int

func (p *Program) finish() mark { return mark(p.Steps + p.Blocks) }

// markOf returns the last mark that is not past a position.
func (p *Program) markOf(at Position) mark {
	if at.Bound == 0 || p.Blocks == 0 {
		return mark(min(at.Steps, p.Steps))
	}
	return mark(p.Steps + p.blocksWithin(at.Bound))
}

// Finished reports whether a curve has been through all its stages.
func (p *Program) Finished(c *Curve) bool { return p.markOf(c.Position) == p.finish() }

// roundsTo returns about how many it takes to reach a mark.
func (p *Program) roundsTo(m mark) int {
	return StepRounds*min(int(m), p.Steps) + p.BlockRounds*max(int(m)-p.Steps, 0)
}

// after returns the mark that is about so many rounds past another. That is at least the next, and at most the finish.
func (p *Program) after(from mark, rounds int) mark {
	total := p.roundsTo(from) + rounds
	to := mark(total / StepRounds)
	if beyond := total - StepRounds*p.Steps; beyond > 0 && p.Blocks > 0 {
		to = mark(p.Steps + beyond/p.BlockRounds)
	}
	return min(max(to, from+1), p.finish())
}

func (p *Program) newLeg(curves []*Curve, from, to mark) *Leg {
	l := &Leg{
		Program: p,
		Curves:  curves,
		Ladder:  Range{min(int(from), p.Steps), min(int(to), p.Steps)},
		Gather:  Range{max(int(from)-p.Steps, 0), max(int(to)-p.Steps, 0)},
		Begin:   []Round{copying(Pair{X, Z}, Pair{X, Z}), copying(Pair{OddX, OddZ}, Pair{OddX, OddZ})},
	}
	l.to.Steps = l.Ladder.End
	switch {
	case l.Gather.End > 0:
		l.Begin = slices.Concat(l.Begin, p.begin, p.skipping(l.Gather.First))
		l.End = p.end
		l.to.Bound = p.boundAfter(l.Gather.End)
		l.live = []Slot{X, Z, Product}
	case l.Ladder.End == p.Steps:
		l.live = []Slot{X, Z}
	default:
		l.live = []Slot{X, Z, OddX, OddZ}
	}
	return l
}

// SlotsUsed returns how many slots a curve needs for the leg.
func (l *Leg) SlotsUsed() int {
	if l.Gather.Len() == 0 {
		return StateSlots
	}
	return l.Slots
}

// Store moves a curve to the leg's end. `read` fills so many words with one of its slots, which need not be below N.
func (l *Leg) Store(c *Curve, words int, read func(to []big.Word, slot Slot)) {
	c.Position = l.to
	clear(c.Numbers[:])
	memory := make([]big.Word, words*len(l.live))
	for i, slot := range l.live {
		own := memory[i*words:][:words:words]
		read(own, slot)
		z := c.Numbers[slot].SetBits(own)
		if z.Cmp(c.N) >= 0 {
			z.Mod(z, c.N)
		}
	}
}

// Left returns what is left of an offer's items, if one is taken off for each curve that the leg has finished.
func (l *Leg) Left(items []int) []int {
	for _, c := range l.Curves {
		if l.Finished(c) && len(items) > 0 {
			items = items[1:]
		}
	}
	return items
}
