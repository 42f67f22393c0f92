package gpu

import (
	"context"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// EvenOffers is [Backend.GroupOffers] for a group of even moduli. Each is 2^k·m for an odd m, which a multiplier
// takes, and kernels/operations/even.cu does the rest.
func (b *Backend) EvenOffers(g *batch.Group) []engine.Offer {
	twos := g.MostTwos()
	run := func(ctx context.Context, cards []assignment, items []int) ([]int, error) {
		return runEven(ctx, cards, g.Subset(items), twos)
	}
	join := func(catalog *mult.Catalog, _ *mult.Kernel) ([]part, error) {
		c := catalog.Card
		return []part{{
			card:   c,
			module: kernels.Even,
			setUp:  func(ctx context.Context) error { return errorOf(readyJoin(ctx, c)) },
			time:   joiner{card: c, shape: g.Shape, twos: twos}.cost(g.Count),
		}}, nil
	}
	return b.offers(g.Shape, run, join)
}

func runEven(ctx context.Context, cards []assignment, g *batch.Group, twos int) (left []int, err error) {
	problem := mult.Problem{Shape: g.Shape, MinModBits: max(1, g.MinModBits-twos)}
	if g.OneModulus {
		problem.Modulus = batch.Pack(round.DivUp(g.ModBits, 8), g.OddPart())
	}
	r := request(cards, g.Items, card.Public, func(ctx context.Context, _ *mult.Catalog, k *mult.Loaded) (ladderWork, error) {
		join, err := readyJoin(ctx, k.Card)
		m := evenMultiplier{k.Multiplier(problem), joiner{k.Card, join, g.Shape, twos}}
		return groupWork(m, g), err
	})
	r.Timed = nil // the time is not the multiplier's alone
	outcome, err := card.Run(ctx, r)
	return append(outcome.Left, outcome.Declined...), err
}

// evenMultiplier serves even moduli by a multiplier that was made for their odd parts.
type evenMultiplier struct {
	mult.Multiplier
	joiner joiner
}

func (m evenMultiplier) Cost(n int) time.Duration { return m.Multiplier.Cost(n) + m.joiner.cost(n) }

// ReadsOnce is false, since the join works on the operands where they lie.
func (evenMultiplier) ReadsOnce() bool { return false }

func (m evenMultiplier) Place(l *card.Layout, o mult.Operands, widest int) mult.Ladder {
	return &evenLadder{odd: m.Multiplier.Place(l, o, widest), join: m.joiner.place(l, o)}
}

type evenLadder struct {
	odd  mult.Ladder
	join *joinChunk
	// powersOfTwo says that every odd part is 1, so the multiplier has nothing to do.
	powersOfTwo bool
}

func (l *evenLadder) Prepare() {
	l.powersOfTwo = l.join.takeOutTwos()
	l.odd.Prepare()
}

func (*evenLadder) Enter(*card.Queue) {}

func (l *evenLadder) Follow(q *card.Queue) {
	if l.powersOfTwo {
		q.Zero(l.join.Z.Ptr(), l.join.Count*l.join.Z.Width)
	} else {
		mult.Raise(q, l.odd)
	}
}

func (l *evenLadder) Leave(q *card.Queue) { l.join.enqueue(q) }
