package gpu

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// curveLegTime is about how long curves stay on the card. It is long beside their way there and back.
const curveLegTime = 3 * time.Second

// CurveOffers returns the ways to run a queue's next leg: on residues, and on words. Their times are those of all its curves.
func (b *Backend) CurveOffers(q *ecm.Queue) []engine.Offer {
	onResidues := b.curveOffer(q, kernels.ECMOnResidues)
	onResidues.Method = int(batch.Tensor)
	onWords := b.curveOffer(q, kernels.ECMOnWords)
	onWords.Method = int(batch.Warp)
	return []engine.Offer{onResidues, onWords}
}

func (b *Backend) curveOffer(q *ecm.Queue, family []*kernels.Kernel) engine.Offer {
	chosen := make([]*curveKernel, len(b.catalogs))
	offer, cards := b.shareOut(q.Curves(), func(i int) (part, error) {
		k, err := chooseCurveKernel(b.catalogs[i].Card, family, q.Bits)
		if err != nil {
			return part{}, err
		}
		chosen[i] = k
		return part{
			card:     k.Card,
			module:   &k.Module,
			setUp:    func(ctx context.Context) error { return errorOf(k.ready(ctx)) },
			time:     k.predict(q),
			capacity: k.Card.Multiprocessors * k.blockStep(),
		}, nil
	})
	offer.Grain = 0 // the queue, and not the items, says which curves run
	offer.Run = func(ctx context.Context, items []int) ([]int, error) {
		var loaded []*curveKernel
		for _, i := range cards {
			k, err := chosen[i].ready(ctx)
			if err != nil {
				return items, err
			}
			loaded = append(loaded, k)
		}
		leg, err := runLeg(ctx, q, loaded)
		return leg.Left(items), err
	}
	return offer
}

// runLeg runs a wave on each of some cards.
func runLeg(ctx context.Context, q *ecm.Queue, loaded []*curveKernel) (*ecm.Leg, error) {
	var request card.Request
	wave := ecm.Wave{Unit: loaded[0].unit(), Rounds: math.MaxInt}
	for _, k := range loaded {
		request.Cards = append(request.Cards, k.Card)
		wave.Curves += k.wave()
		wave.Rounds = min(wave.Rounds, int(curveLegTime/max(1, k.roundTime(min(k.wave(), q.Curves())))))
	}
	leg := q.Next(wave)
	request.Items = batch.SharedIndices(len(leg.Curves))
	request.Work = func(_ context.Context, i int) (card.Work, error) {
		return curveWork{loaded[i], leg, round.DivUp(len(leg.Curves)*loaded[i].wave(), wave.Curves)}, nil
	}
	_, err := card.Run(ctx, request)
	return leg, err
}

// curveKernel is a module of kernels/operations/ecm.cu on one card.
type curveKernel struct {
	*mult.Kernel
	// rows is how many of the multiplier's tasks a curve takes, and `products` how many of its multiplications a round lasts.
	rows     int
	products float64

	// These are set once it is loaded. Only residues need the last two.
	ladder, follow, gather, encode, decode card.Function
}

func chooseCurveKernel(c *card.Card, family []*kernels.Kernel, bits int) (*curveKernel, error) {
	for _, k := range family {
		if k.Bits < bits || !k.RunsOn(c.Capability(), c.SharedPerBlock) {
			continue
		}
		if k.Residues > 0 {
			return &curveKernel{Kernel: mult.NewKernel(c, k, nil), rows: 2, products: cost.CurveRoundOnResidues}, nil
		}
		return &curveKernel{Kernel: mult.NewKernel(c, k, nil), rows: 1, products: cost.CurveRoundOnWords}, nil
	}
	return nil, fmt.Errorf("%w: no such kernel runs curves of %d bits on %s", batch.ErrUnsupported, bits, c.Name)
}

// ready returns the kernel loaded, once it has passed its self-test.
func (k *curveKernel) ready(ctx context.Context) (*curveKernel, error) {
	return card.SetUp(ctx, k.Card, &k.Module, k.load, passesCurveTest)
}

func (k curveKernel) load(l *card.Loader) *curveKernel {
	k.ladder = l.Function(&k.Module, "ladder")
	k.follow = l.Function(&k.Module, "follow")
	k.gather = l.Function(&k.Module, "gather")
	if k.Residues > 0 {
		k.encode = l.Function(kernels.Convert, "encodeValues")
		k.decode = l.Function(kernels.Convert, "decode")
	}
	return &k
}

// predict returns the time of all a queue's curves. On residues each number needs tables, and whole blocks.
func (k *curveKernel) predict(q *ecm.Queue) time.Duration {
	if k.Residues == 0 {
		return q.Time(k.roundTime(q.Curves()))
	}
	places := q.Numbers() * round.Up(q.Curves()/q.Numbers(), k.blockStep())
	tables := cost.FitSystem.At(k.Residues) * float64(round.DivUp(q.Numbers(), runtime.GOMAXPROCS(0)))
	return q.Time(k.roundTime(places)) + time.Duration(tables)
}

func (k *curveKernel) roundTime(curves int) time.Duration {
	return time.Duration(k.products * float64(k.Multiplication(curves*k.rows)))
}

// fullBlock returns the most curves in a block, and blockStep the least by which blocks can differ.
func (k *curveKernel) fullBlock() int { return k.Items / k.rows }
func (k *curveKernel) blockStep() int { return k.ItemStep / k.rows }

func (k *curveKernel) wave() int { return k.ladder.Blocks * k.fullBlock() }

// unit returns the multiple of places that a number's curves take in a full wave.
func (k *curveKernel) unit() int {
	if k.Residues > 0 {
		return k.fullBlock()
	}
	return 1
}

// constantBytes returns the distance from one modulus's constants to the next.
func (k *curveKernel) constantBytes() int {
	const alignment = 256 // as if each had a region of its own
	if k.Residues > 0 {
		return round.Up(k.system().Offsets().End, alignment)
	}
	return k.Width()
}

func (k *curveKernel) system() rns.Size { return rns.Size{K: k.Residues, Bits: k.Bits, Chunk: k.Chunk} }
