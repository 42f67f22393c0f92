// Package cpu is the back end that needs no GPU. It has four kernels: math/big,
// a portable Montgomery one, and a coarse and a fine one on AVX-512 IFMA.
package cpu

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/ifma"
	"github.com/montgpu/montgpu/internal/parallel"
)

// grainTime is the least work, in nanoseconds, that is worth waking a core for.
const grainTime = 40e3

// Backend runs groups on all cores. It is safe for concurrent use.
type Backend struct{ ifma bool }

// New returns the fastest back end that this processor can run.
func New() *Backend { return &Backend{ifma: ifma.Available()} }

// Plan says how the back end would run a group of odd moduli, and how long that
// would take. A strategy that cannot serve gives [batch.ErrUnsupported].
func (b *Backend) Plan(s batch.Shape, strategy batch.Strategy) (batch.Plan, error) {
	o, err := b.choose(s, strategy)
	if err != nil {
		return batch.Plan{}, err
	}
	return batch.Plan{Strategy: o.strategy, Kernel: o.name, Time: time.Duration(o.time * o.slowness())}, nil
}

// Run computes a group by a strategy that Plan returned for it. A group of even
// moduli is served whatever the strategy. Run fails only when ctx is done.
func (b *Backend) Run(ctx context.Context, g *batch.Group, strategy batch.Strategy) error {
	if g.Even {
		return mathBig.offer(g.Shape).run(ctx, g)
	}
	o, err := b.choose(g.Shape, strategy)
	if err != nil {
		return err
	}
	return o.run(ctx, g)
}

// choose compares the kernels' times on the reference processor, so a shape gets
// the same kernel on every call with the same GOMAXPROCS.
func (b *Backend) choose(s batch.Shape, strategy batch.Strategy) (offer, error) {
	portable := mathBig
	if s.Op == batch.ModExpSecret || s.ModBits <= foldingBits && tooLongForExp(s.ModBits, s.ExpBits) {
		portable = portableMont
	}
	switch {
	case strategy != batch.Auto && strategy != batch.Coarse && strategy != batch.Fine:
		return offer{}, fmt.Errorf("%w: a CPU has no %s strategy", batch.ErrUnsupported, strategy)
	case !b.ifma && strategy == batch.Fine:
		return offer{}, fmt.Errorf("%w: on a CPU the %s strategy needs AVX-512 IFMA", batch.ErrUnsupported, strategy)
	case !b.ifma:
		return portable.offer(s), nil
	case strategy == batch.Fine:
		return ifmaFine.offer(s), nil
	}
	// A task to a core is coarse too, and is taken where it beats both IFMA kernels.
	perCore, coarse, fine := portable.offer(s), ifmaCoarse.offer(s), ifmaFine.offer(s)
	switch {
	case perCore.time < min(coarse.time, fine.time):
		return perCore, nil
	case strategy == batch.Auto && fine.time < coarse.time:
		return fine, nil
	}
	return coarse, nil
}

// An offer is a kernel's way to run a shape.
type offer struct {
	*kernel
	// grain is how many items a core takes at a time.
	grain int
	// time is in nanoseconds on the reference processor.
	time float64
}

func (k *kernel) offer(s batch.Shape) offer {
	start, pass := k.cost(s)
	passes, together := ceilDiv(s.Count, k.lanes), int(grainTime/pass)+1
	rounds := ceilDiv(ceilDiv(passes, together), runtime.GOMAXPROCS(0))
	return offer{k, together * k.lanes, start + pass*float64(min(passes, rounds*together))}
}

func (o offer) run(ctx context.Context, g *batch.Group) error {
	var (
		mu      sync.Mutex
		workers []worker
	)
	defer func() {
		for _, w := range workers {
			w.Wipe()
		}
	}()
	return parallel.For(ctx, g.Count, o.grain, func() func(lo, hi int) {
		w := o.newWorker(g, ctx.Done())
		if g.Op == batch.ModExpSecret {
			mu.Lock()
			defer mu.Unlock()
			workers = append(workers, w)
		}
		return func(lo, hi int) {
			if w.Run(lo, hi) {
				g.Job.Advance(hi - lo)
			}
		}
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
