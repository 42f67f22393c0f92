package gpu

import (
	"context"
	"fmt"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// CurveOffers returns the ways to run so many of a job's curves: on words, and on residues.
// A strategy that is forced leaves only its own kind, if that serves.
func (b *Backend) CurveOffers(job *ecm.Job, count int) []engine.Offer {
	onResidues := b.curveOffer(job, count, kernels.ECMOnResidues)
	onResidues.Method = int(batch.Tensor)
	onWords := b.curveOffer(job, count, kernels.ECMOnWords)
	onWords.Method = int(batch.Warp)
	return []engine.Offer{onResidues, onWords}
}

// curveOffer runs a wave on each card at a time, so that the job can stop soon after a factor.
func (b *Backend) curveOffer(job *ecm.Job, count int, family []*kernels.Kernel) engine.Offer {
	chosen := make([]*curveKernel, len(b.catalogs))
	offer, cards := b.shareOut(count, func(i int) (p part, err error) {
		if chosen[i], err = chooseCurveKernel(b.catalogs[i].Card, family, job.N.BitLen()); err != nil {
			return p, err
		}
		k := chosen[i]
		return part{
			card:     k.Card,
			module:   &k.Module,
			setUp:    func(ctx context.Context) error { return errorOf(k.ready(ctx)) },
			time:     job.Time(k.roundTime(count)),
			capacity: k.Card.Multiprocessors * k.blockStep(),
		}, nil
	})
	// No part is run elsewhere during the set-up, since one curve can outlast that many times over.
	offer.Grain = 0
	offer.Run = func(ctx context.Context, items []int) ([]int, error) {
		var request card.Request
		var works []curveWork
		wave := 0
		for _, i := range cards {
			k, err := chosen[i].ready(ctx)
			if err != nil {
				return items, err
			}
			request.Cards = append(request.Cards, k.Card)
			works = append(works, newCurveWork(k, job))
			wave += k.wave()
		}
		return job.InBatches(items, wave, func(items []int, results []ecm.Result) error {
			request.Items = items
			request.Work = func(_ context.Context, i int) (card.Work, error) {
				return works[i].into(results, items[0], round.DivUp(len(items)*works[i].wave(), wave)), nil
			}
			_, err := card.Run(ctx, request)
			return err
		})
	}
	return offer
}

// curveKernel is a module of kernels/operations/ecm.cu on one card.
type curveKernel struct {
	*mult.Kernel
	// rows is how many of the multiplier's tasks a curve takes, and `products` how many of its multiplications a round lasts.
	rows     int
	products float64

	// These are set once it is loaded. Only residues need decoding.
	ladder, follow, gather, decode card.Kernel
}

func chooseCurveKernel(c *card.Card, family []*kernels.Kernel, bits int) (*curveKernel, error) {
	for _, k := range family {
		if k.Bits < bits || !k.RunsOn(c.Capability(), c.SharedPerBlock) {
			continue
		}
		if k.Residues > 0 {
			return &curveKernel{Kernel: mult.NewKernel(c, k, nil), rows: 2, products: 1.3}, nil
		}
		return &curveKernel{Kernel: mult.NewKernel(c, k, nil), rows: 1, products: 2.5}, nil
	}
	return nil, fmt.Errorf("%w: no such kernel runs curves of %d bits on %s", batch.ErrUnsupported, bits, c.Name)
}

// ready returns the kernel loaded, once it has passed its self-test.
func (k *curveKernel) ready(ctx context.Context) (*curveKernel, error) {
	return card.SetUp(ctx, k.Card, &k.Module, k.load, passesCurveTest)
}

func (k curveKernel) load(l *card.Loader) *curveKernel {
	k.ladder = l.Kernel(&k.Module, "ladder")
	k.follow = l.Kernel(&k.Module, "follow")
	k.gather = l.Kernel(&k.Module, "gather")
	if k.Residues > 0 {
		k.decode = l.Kernel(kernels.Convert, "decode")
	}
	return &k
}

func (k *curveKernel) roundTime(curves int) time.Duration {
	return time.Duration(k.products * float64(k.Multiplication(curves*k.rows)))
}

// fullBlock returns the most curves in a block, and blockStep the least by which blocks can differ.
func (k *curveKernel) fullBlock() int { return k.Items / k.rows }
func (k *curveKernel) blockStep() int { return k.ItemStep / k.rows }

func (k *curveKernel) wave() int { return k.ladder.Blocks * k.fullBlock() }

// spread returns the grid that spreads some curves over the card, and how many it has room for.
func (k *curveKernel) spread(curves int) (g card.Grid, padded int) {
	step := k.blockStep()
	block := min(step*round.DivUp(curves, step*k.Card.Multiprocessors), k.fullBlock())
	g = card.Grid{Blocks: round.DivUp(curves, block), Threads: k.Threads * block / k.fullBlock()}
	return g, g.Blocks * block
}

func (k *curveKernel) system() rns.Size { return rns.Size{K: k.Residues, Bits: k.Bits} }
