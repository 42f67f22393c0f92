package gpu

import (
	"context"
	"math/big"
	"math/bits"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// GCDOffer returns the way to compute a group of ModInverse, GCD or Jacobi.
func (b *Backend) GCDOffer(g *batch.Group) engine.Offer {
	offer, indices := b.shareOut(g.Count, func(i int) (part, error) {
		w := newGCDWork(b.catalogs[i].Card, g)
		return part{
			card:     w.card,
			module:   kernels.GCD,
			setUp:    func(ctx context.Context) error { return errorOf(readyGCD(ctx, b.catalogs[i].Card)) },
			time:     mult.Pipelined(w.cost(g.Count), g.Count, 3*w.width),
			capacity: w.card.Multiprocessors * kernels.GCD.Threads / w.lanes,
		}, nil
	})
	var cards []*card.Card
	for _, i := range indices {
		cards = append(cards, b.catalogs[i].Card)
	}
	offer.Run = func(ctx context.Context, items []int) ([]int, error) {
		outcome, err := card.Run(ctx, card.Request{Items: items, Cards: cards, Work: func(ctx context.Context, i int) (card.Work, error) {
			loaded, err := readyGCD(ctx, cards[i])
			return loaded.workOn(cards[i], g), err
		}})
		return outcome.Left, err
	}
	return offer
}

// gcdKernels are those of kernels/operations/gcd.cu.
type gcdKernels map[batch.Op]card.Function

var roundClocks = map[batch.Op]float64{batch.GCD: cost.GCDRound, batch.Jacobi: cost.JacobiRound, batch.ModInverse: cost.InverseRound}

func readyGCD(ctx context.Context, c *card.Card) (gcdKernels, error) {
	load := func(l *card.Loader) gcdKernels {
		return gcdKernels{
			batch.GCD:        l.Function(kernels.GCD, "gcd"),
			batch.Jacobi:     l.Function(kernels.GCD, "jacobi"),
			batch.ModInverse: l.Function(kernels.GCD, "inverse"),
		}
	}
	return card.SetUp(ctx, c, kernels.GCD, load, func(k gcdKernels) (bool, error) { return k.selfTest(c) })
}

func (k gcdKernels) workOn(c *card.Card, g *batch.Group) card.Work {
	w := newGCDWork(c, g)
	w.kernel = k[g.Op]
	return w
}

// gcdWork is a group on a card. An operand has `width` bytes, and an item so many lanes.
type gcdWork struct {
	card         *card.Card
	kernel       card.Function
	group        *batch.Group
	width, lanes int
}

func newGCDWork(c *card.Card, g *batch.Group) *gcdWork {
	const widthStep = 32 // the host copies such numbers quickest
	return &gcdWork{
		card:  c,
		group: g,
		width: widthStep * round.DivUp(g.ModBits, 8*widthStep),
		lanes: 1 << bits.Len(uint(g.ModBits-1)/kernels.GCDLaneBits),
	}
}

// A multiprocessor has so many schedulers, which run warps of so many lanes.
const (
	schedulers = 4
	warpLanes  = 32
)

// onSchedulers returns the time of some warps that take so many clocks each, shared among a card's schedulers.
func onSchedulers(c *card.Card, warps int, clocks float64) time.Duration {
	turns := round.DivUp(warps, schedulers*c.Multiprocessors)
	return time.Duration(float64(turns) * clocks / float64(c.ClockKHz) * float64(time.Millisecond))
}

// cost predicts the kernel's time for n items.
func (w *gcdWork) cost(n int) time.Duration {
	rounds := cost.SpareRounds + w.group.ModBits/cost.BitsPerRound
	return onSchedulers(w.card, round.DivUp(n*w.lanes, warpLanes), float64(rounds)*roundClocks[w.group.Op])
}

func (w *gcdWork) Fit(waiting []int, room int) (*card.Layout, card.Chunk) {
	n := largest(len(waiting), func(n int) bool {
		l, _ := w.layOut(waiting[:n])
		return l.DeviceBytes() <= min(room, chunkBytes) && w.cost(n) <= max(chunkTime, w.cost(1))
	}, w.kernel.Blocks*w.kernel.Threads/w.lanes)
	return w.layOut(waiting[:n])
}

func (w *gcdWork) layOut(items []int) (*card.Layout, card.Chunk) {
	g, n := w.group.Subset(items), len(items)
	resultWidth := w.width
	if g.Op == batch.Jacobi {
		resultWidth = 8
	}
	l := &card.Layout{Items: items}
	return l, &gcdChunk{
		work:  w,
		group: g,
		x:     mult.Input(l, n, w.width, false),
		// How GCD's y is reduced depends on x.
		m: mult.Input(l, n, w.width, g.OneModulus && g.Op != batch.GCD),
		z: mult.Output(l, n, resultWidth),
	}
}

type gcdChunk struct {
	work    *gcdWork
	group   *batch.Group
	x, m, z mult.Column
}

func (c *gcdChunk) Pack(ctx context.Context) error {
	x, m := bases(c.group, c.x), moduli(c.group, c.m)
	if c.group.Op == batch.GCD {
		x.load, m.load = (*batch.Access).GCDX, (*batch.Access).GCDY
	}
	return pack(ctx, c.group, x, m)
}

func (c *gcdChunk) Enqueue(q *card.Queue) {
	w, n := c.work, c.group.Count
	q.Launch(w.kernel, w.kernel.Covering(n*w.lanes), w.cost(n),
		c.z.Arg(), c.x.Arg(), c.m.Arg(), uint64(n), uint64(w.width/4), card.Flag(c.m.Shared), uint64(w.lanes))
}

func (c *gcdChunk) Unpack() (declined []int) {
	return unpack(c.group, c.z, c.group.Op == batch.ModInverse)
}

// selfTest holds each kernel against math/big, on numbers of two lanes. The last two moduli
// are even, so they have no symbol, and the very last shares a factor with its x.
func (k gcdKernels) selfTest(c *card.Card) (bool, error) {
	const length = kernels.GCDLaneBits + 64
	odd := seededModulus(length)
	x := []*big.Int{seededNumber(length, 1), seededNumber(length, 2), seededNumber(length, 3), odd, odd}
	even := func(seed int) *big.Int { return new(big.Int).Lsh(seededNumber(length-64, seed), 37) }
	m := []*big.Int{odd, odd, odd, even(5), even(4)}
	oracles := map[batch.Op]func(x, m *big.Int) *big.Int{
		batch.ModInverse: func(x, m *big.Int) *big.Int { return new(big.Int).ModInverse(x, m) },
		batch.GCD:        func(x, m *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, x, m) },
		batch.Jacobi:     func(x, m *big.Int) *big.Int { return new(big.Int).SetUint64(uint64(big.Jacobi(x, m))) },
	}
	for op, oracle := range oracles {
		n := len(x)
		if op == batch.Jacobi {
			n -= 2
		}
		job := &batch.Job{X: batch.Column{Ints: x}, M: batch.Column{Ints: m}, Out: batch.Column{Ints: make([]*big.Int, n)}}
		g := &batch.Group{Shape: batch.Shape{Op: op, ModBits: length}, Job: job}
		if err := runOn(c, k.workOn(c, g), batch.Indices(n), card.Public); err != nil {
			return false, err
		}
		for i, got := range job.Out.Ints {
			if got.String() != oracle(x[i], m[i]).String() {
				return false, nil
			}
		}
	}
	return true, nil
}
