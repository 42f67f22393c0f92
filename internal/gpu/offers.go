package gpu

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// strategies each make an offer. Warp serves every shape on every card, so it comes last: the engine reports the last offer's error.
var strategies = []batch.Strategy{batch.Tensor, batch.Fine, batch.Coarse, batch.Warp}

// part is one card's part in some work.
type part struct {
	card   *card.Card
	module card.Module
	// setUp makes the module ready.
	setUp func(context.Context) error
	// time is what the card would take over all the work, and `capacity` how many items give each multiprocessor a block.
	time     time.Duration
	capacity int
	// companions are the other modules that the work needs, with any time that they add.
	companions []part
}

// fault returns what keeps the card from running any of the part's modules.
func (p part) fault() error {
	err := p.card.Fault(p.module)
	for _, other := range p.companions {
		err = cmp.Or(err, other.fault())
	}
	return err
}

// blocksAtOnce is about how many blocks keep a multiprocessor busy.
const blocksAtOnce = 4

// shareOut returns the GPU's offer for so many items, without its Run. It asks the cards in turn
// for their parts, until they have capacity for all, and returns the indices of those that take part.
func (b *Backend) shareOut(items int, partOf func(card int) (part, error)) (offer engine.Offer, cards []int) {
	offer.Backend = engine.CUDA
	var rate float64
	var setUps []func(context.Context) error
	for i := range b.catalogs {
		p, err := partOf(i)
		if err == nil {
			err = p.fault()
		}
		if err != nil {
			// A card that could serve but for a fault is what matters, since the CPU may take its place.
			if offer.Err == nil || errors.Is(offer.Err, batch.ErrUnsupported) {
				offer.Err = err
			}
			continue
		}
		var names []string
		var total, setup time.Duration
		for _, each := range append([]part{p}, p.companions...) {
			names = append(names, each.module.String())
			total += each.time
			setup = max(setup, each.card.SetupTime(each.module))
			setUps = append(setUps, each.setUp)
		}
		if len(cards) == 0 {
			offer.Kernel = strings.Join(names, " and ")
		}
		cards = append(cards, i)
		rate += 1 / max(total, 1).Seconds()
		offer.Setup = max(offer.Setup, setup)
		offer.Grain += blocksAtOnce * p.capacity
		items -= p.capacity
		if items <= 0 {
			break
		}
	}
	if len(cards) > 0 {
		offer.Err = nil
		offer.Time = time.Duration(float64(time.Second) / rate)
	}
	offer.SetUp = func(ctx context.Context) error {
		return parallel.All(len(setUps), func(i int) error { return setUps[i](ctx) })
	}
	return offer, cards
}

// partOn returns a card's part in a shape, on one of its kernels.
func partOn(k *mult.Kernel, s batch.Shape) part {
	// Very long exponents fill the staging before the items fill the card, and then run in turns.
	turns := 1
	if !s.OneExponent && s.ExpBits > batch.MaxOperandBits {
		turns = round.DivUp(s.Count, max(1, card.BulkStreams*maxStaging/k.ExponentWidth(s)))
		s.Count = round.DivUp(s.Count, turns)
	}
	return part{
		card:     k.Card,
		module:   &k.Module,
		setUp:    func(ctx context.Context) error { return errorOf(ready(ctx, k)) },
		time:     time.Duration(turns) * k.Predict(s),
		capacity: k.Card.Multiprocessors * k.Items,
	}
}

func errorOf[T any](_ T, err error) error { return err }

// assignment is a card with the kernel that it would use for a shape.
type assignment struct {
	catalog *mult.Catalog
	kernel  *mult.Kernel
	shape   batch.Shape
	// rest, if not nil, takes the items that would start another of the kernel's waves. The shape does not count those.
	rest *assignment
}

// companion returns the parts that some work needs beside the kernel for its powers, or why that kernel will not do.
type companion func(c *mult.Catalog, k *mult.Kernel) ([]part, error)

// part returns the card's, with all that it needs.
func (a assignment) part(companions []companion) (part, error) {
	p := partOn(a.kernel, a.shape)
	for _, partsOf := range companions {
		others, err := partsOf(a.catalog, a.kernel)
		if err != nil {
			return p, err
		}
		p.companions = append(p.companions, others...)
	}
	if a.rest == nil {
		return p, nil
	}
	rest, err := a.rest.part(companions)
	p.time, rest.time = a.time(), 0
	for _, other := range append([]part{rest}, rest.companions...) {
		if !slices.ContainsFunc(p.companions, func(own part) bool { return own.module == other.module }) {
			p.companions = append(p.companions, other)
		}
	}
	return p, err
}

// runner computes some items on the cards of an offer, and returns those that it has not finished.
type runner func(ctx context.Context, cards []assignment, items []int) (left []int, err error)

// offers returns one for each strategy that may compute the powers of a shape. Where a split
// between kernels is quicker, that is one more, since it may have longer to wait for its set-up.
func (b *Backend) offers(s batch.Shape, run runner, companions ...companion) (offers []engine.Offer) {
	for _, strategy := range strategies {
		offer, cards := b.offer(s.Count, run, companions, func(c *mult.Catalog) (assignment, error) {
			k, err := c.Choose(s, strategy)
			return assignment{catalog: c, kernel: k, shape: s}, err
		})
		offer.Method = int(strategy)
		if len(cards) == 1 { // several cards share their chunks instead
			offers = append(offers, splitOffers(cards[0], run, companions)...)
		}
		offers = append(offers, offer)
	}
	return offers
}

// splitOffers returns the offer that splits a card's assignment, or none.
func splitOffers(whole assignment, run runner, companions []companion) []engine.Offer {
	split := whole.split()
	if split.rest == nil {
		return nil
	}
	alone := &Backend{catalogs: []*mult.Catalog{whole.catalog}}
	offer, _ := alone.offer(whole.shape.Count, run, companions, func(*mult.Catalog) (assignment, error) { return split, nil })
	if offer.Err != nil {
		return nil
	}
	offer.Method = int(whole.kernel.Strategy())
	offer.Mixed = whole.kernel.Strategy() != batch.Fine
	return []engine.Offer{offer}
}

// offer returns one for so many powers, and the cards that take part in it.
func (b *Backend) offer(count int, run runner, companions []companion, assign func(*mult.Catalog) (assignment, error)) (engine.Offer, []assignment) {
	all := make([]assignment, len(b.catalogs))
	offer, indices := b.shareOut(count, func(i int) (p part, err error) {
		all[i], err = assign(b.catalogs[i])
		if err != nil {
			return p, err
		}
		return all[i].part(companions)
	})
	var cards []assignment
	for _, i := range indices {
		cards = append(cards, all[i])
	}
	offer.Run = func(ctx context.Context, items []int) ([]int, error) { return run(ctx, cards, items) }
	return offer, cards
}

// workMaker returns an operation's work on a kernel that is ready.
type workMaker func(ctx context.Context, c *mult.Catalog, k *mult.Loaded) (ladderWork, error)

// work sets the card's kernels up, and returns the work of so many items on them.
func (a assignment) work(ctx context.Context, items int, makeWork workMaker) (card.Work, error) {
	workOn := func(k *mult.Kernel) (ladderWork, error) {
		loaded, err := ready(ctx, k)
		if err != nil {
			return ladderWork{}, err
		}
		return makeWork(ctx, a.catalog, loaded)
	}
	main, err := workOn(a.kernel)
	work := splitWork{main: main}
	for rest := a.rest; rest != nil && err == nil; rest = rest.rest {
		items -= round.DivUp(rest.shape.Count, max(1, a.shape.PerItem))
		next := restWork{leaves: max(0, items)}
		next.ladderWork, err = workOn(rest.kernel)
		work.rests = append(work.rests, next)
	}
	return work, err
}

// request returns one for some cards.
func request(cards []assignment, items []int, secrecy card.Secrecy, makeWork workMaker) card.Request {
	r := card.Request{Items: items, Secrecy: secrecy}
	for _, a := range cards {
		r.Cards = append(r.Cards, a.catalog.Card)
	}
	r.Work = func(ctx context.Context, i int) (card.Work, error) { return cards[i].work(ctx, len(items), makeWork) }
	r.Timed = func(i, items int, busy time.Duration) {
		done := cards[i].shape
		done.Count = items * max(1, done.PerItem)
		if cards[i].rest == nil { // the time of two kernels says nothing of either
			cards[i].kernel.Learn(done, busy)
		}
	}
	return r
}
