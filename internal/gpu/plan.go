package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/kernels"
)

var families = [...]kernels.Family{
	batch.Coarse: kernels.Coarse, batch.Warp: kernels.Warp, batch.Fine: kernels.Fine, batch.Tensor: kernels.Tensor,
}

// post is a card with the kernel that it would use.
type post struct {
	card   *card
	kernel *kernels.Kernel
}

// Plan says how the back end would run a group, and how long that would take. It
// fails with [batch.ErrUnsupported], or with the *device.Fault that is in the way.
//
// For Auto it takes the quickest strategy, counting set-up only for so long as the
// time lost by avoiding that set-up, `forgone`, would not have paid for it.
// `ideal` is the time of the quickest strategy with no regard to set-up.
func (b *Backend) Plan(s batch.Shape, strategy batch.Strategy, forgone time.Duration) (best batch.Plan, ideal time.Duration, err error) {
	if strategy != batch.Auto {
		best, err = b.plan(s, strategy)
		return best, best.Time, err
	}
	// A kernel that is set up stays, so of those that are not, only the quickest is considered.
	var offers, unready []batch.Plan
	for _, candidate := range []batch.Strategy{batch.Tensor, batch.Fine, batch.Coarse, batch.Warp} {
		// Warp serves every shape on every card, so its error is the one that matters.
		if best, err = b.plan(s, candidate); err == nil && best.Setup == 0 {
			offers = append(offers, best)
		} else if err == nil {
			unready = append(unready, best)
		}
	}
	byTime := func(a, b batch.Plan) int { return cmp.Compare(a.Time, b.Time) }
	if len(unready) > 0 {
		offers = append(offers, slices.MinFunc(unready, byTime))
	}
	if len(offers) == 0 {
		return batch.Plan{}, 0, err
	}
	best = slices.MinFunc(offers, func(a, b batch.Plan) int { return cmp.Compare(a.Cost(forgone), b.Cost(forgone)) })
	return best, slices.MinFunc(offers, byTime).Time, nil
}

func (b *Backend) plan(s batch.Shape, strategy batch.Strategy) (batch.Plan, error) {
	posts, err := b.assign(s, strategy)
	if err != nil {
		return batch.Plan{}, err
	}
	plan := batch.Plan{Strategy: strategy, Kernel: posts[0].kernel.Name}
	var rate float64
	for _, p := range posts {
		rate += 1 / predict(p.card.Device, p.kernel, s).Seconds()
		plan.Setup = max(plan.Setup, p.card.setupTime(&p.kernel.Module))
	}
	plan.Time = time.Duration(float64(time.Second) / rate)
	return plan, nil
}

// assign returns the cards that would share a group: as many as it can fill.
func (b *Backend) assign(s batch.Shape, strategy batch.Strategy) (posts []post, err error) {
	room := 0
	for _, c := range b.cards {
		kernel, cardErr := c.choose(s, strategy)
		if cardErr != nil {
			// A card that could serve but for a fault is what matters, since the CPU may take its place.
			if err == nil || errors.Is(err, batch.ErrUnsupported) {
				err = cardErr
			}
			continue
		}
		posts = append(posts, post{c, kernel})
		if room += c.Multiprocessors * kernel.Tasks; room >= s.Count {
			break
		}
	}
	if len(posts) == 0 {
		return nil, err
	}
	return posts, nil
}

// choose returns the smallest kernel of a strategy with which the card can serve a shape.
func (c *card) choose(s batch.Shape, strategy batch.Strategy) (*kernels.Kernel, error) {
	switch {
	case strategy == batch.Fine && s.Op == batch.ModExpSecret:
		return nil, fmt.Errorf("%w: the GPU's %s strategy is not constant time", batch.ErrUnsupported, strategy)
	case strategy == batch.Tensor && s.SecretModulus() && !s.OneModulus:
		// Its primes must suit every modulus, and to try others would tell of a factor.
		return nil, fmt.Errorf("%w: the %s strategy can hide only one modulus in a batch", batch.ErrUnsupported, strategy)
	}
	largest := 0
	for i, k := range kernels.All {
		if k.Family != families[strategy] || !k.RunsOn(c.Capability(), c.SharedPerBlock) || k.Folded && !s.OneModulus {
			continue
		}
		if largest = k.Bits; k.Bits < s.ModBits {
			continue
		}
		if k.Family == kernels.Fine && k.Residues > 0 && predict(c.Device, kernels.All[i+1], s) < predict(c.Device, k, s) {
			continue
		}
		return k, c.obstacle(&k.Module)
	}
	if largest == 0 {
		return nil, fmt.Errorf("%w: the %s strategy needs compute capability 8.0, and %s has %d.%d",
			batch.ErrUnsupported, strategy, c.Name, c.Major, c.Minor)
	}
	return nil, fmt.Errorf("%w: the %s strategy serves moduli of up to %d bits on %s, not %d",
		batch.ErrUnsupported, strategy, largest, c.Name, s.ModBits)
}
