package gpu

import (
	"fmt"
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
	// Warp serves every shape on every card, so its error is the one that matters.
	best, err = b.plan(s, batch.Warp)
	ideal = best.Time
	for _, other := range []batch.Strategy{batch.Coarse, batch.Fine, batch.Tensor} {
		plan, otherErr := b.plan(s, other)
		if otherErr != nil {
			continue
		}
		if err != nil {
			best, ideal, err = plan, plan.Time, nil
		}
		if ideal = min(ideal, plan.Time); plan.Cost(forgone) < best.Cost(forgone) {
			best = plan
		}
	}
	return best, ideal, err
}

func (b *Backend) plan(s batch.Shape, strategy batch.Strategy) (batch.Plan, error) {
	posts, err := b.assign(s, strategy)
	if err != nil {
		return batch.Plan{}, err
	}
	plan := batch.Plan{Strategy: strategy, Kernel: posts[0].kernel.Name}
	var rate float64
	for _, p := range posts {
		rate += 1 / predict(p.card.Device, p.kernel, costingAsMuch(p.kernel, s)).Seconds()
		plan.Setup = max(plan.Setup, p.card.setupTime(&p.kernel.Module))
	}
	plan.Time = time.Duration(float64(time.Second) / rate)
	return plan, nil
}

// Tensor multiplies so quickly that its scan of a table is bound by memory, and
// only the smallest table pays.
const scanWindow = 2

func scansInTensor(k *kernels.Kernel, s batch.Shape) bool {
	return k.Family == kernels.Tensor && s.SecretExponent()
}

// costingAsMuch returns a shape for the cost model, which knows neither of a
// secret job's public exponent nor of Tensor's scan.
func costingAsMuch(k *kernels.Kernel, s batch.Shape) batch.Shape {
	if scansInTensor(k, s) {
		slowdown := min(1.2+0.008*float64(k.Residues), 1.9) // fitted to an H100
		s.Op, s.ExpBits = batch.ModExp, int(slowdown*float64(s.ExpBits))
	} else if s.Op == batch.ModExpSecret && s.Public.Exponent {
		s.Op = batch.ModExp
	}
	return s
}

// assign returns the cards that would share a group: as many as it can fill.
func (b *Backend) assign(s batch.Shape, strategy batch.Strategy) (posts []post, err error) {
	room := 0
	for _, c := range b.cards {
		kernel, cardErr := c.choose(s, strategy)
		if cardErr != nil {
			err = cardErr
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
	for _, k := range kernels.All {
		if k.Family != families[strategy] || !k.RunsOn(c.Capability(), c.SharedPerBlock) || k.Folded && !s.OneModulus {
			continue
		}
		if largest = k.Bits; k.Bits >= s.ModBits {
			return k, c.obstacle(&k.Module)
		}
	}
	if largest == 0 {
		return nil, fmt.Errorf("%w: the %s strategy needs compute capability 8.0, and %s has %d.%d",
			batch.ErrUnsupported, strategy, c.Name, c.Major, c.Minor)
	}
	return nil, fmt.Errorf("%w: the %s strategy serves moduli of up to %d bits on %s, not %d",
		batch.ErrUnsupported, strategy, largest, c.Name, s.ModBits)
}
