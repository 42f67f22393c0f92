// Package cpu is the back end that needs no GPU.
package cpu

import (
	"context"
	"fmt"
	"math/big"
	"runtime"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/parallel"
)

// Backend runs groups on all cores. It is safe for concurrent use.
type Backend struct{}

// New returns the fastest back end that this processor can run.
func New() *Backend { return &Backend{} }

// Plan says how the back end would run a group of odd moduli, and how long that
// would take. A strategy that cannot serve gives [batch.ErrUnsupported].
func (b *Backend) Plan(s batch.Shape, strategy batch.Strategy) (batch.Plan, error) {
	if strategy != batch.Auto && strategy != batch.Coarse {
		return batch.Plan{}, fmt.Errorf("%w: this CPU has no %s strategy for it", batch.ErrUnsupported, strategy)
	}
	words, cores := float64(batch.Words(s.ModBits)), runtime.GOMAXPROCS(0)
	item := (2*words*words + 40) * (1 + float64(s.ExpBits))
	return batch.Plan{Strategy: batch.Coarse, Kernel: "math/big", Time: time.Duration(item * float64((s.Count+cores-1)/cores))}, nil
}

// Run computes a group by a strategy that Plan returned for it. A group of even
// moduli is served whatever the strategy. Run fails only when ctx is done.
func (b *Backend) Run(ctx context.Context, g *batch.Group, _ batch.Strategy) error {
	if g.Op == batch.ModExpSecret {
		window, _ := mont.Schedule(g.Shape, 1, mont.Costs{Mul: 1, Sqr: 0.8, Entry: 0.01})
		return parallel.For(ctx, g.Count, 1, func() func(lo, hi int) {
			return func(lo, hi int) {
				w := mont.NewWorker(g, mont.NewWords(g.ModBits, mont.Registers(window)), window, ctx.Done())
				defer w.Wipe()
				if w.Run(lo, hi) {
					g.Job.Advance(hi - lo)
				}
			}
		})
	}
	return parallel.For(ctx, g.Count, 1, func() func(lo, hi int) {
		access, z := g.Access(), new(big.Int)
		return func(lo, hi int) {
			for k := lo; k < hi; k++ {
				if x, y, m := access.Ints(k); g.Op == batch.ModMul {
					z.Mod(z.Mul(x, y), m)
				} else {
					z.Exp(new(big.Int).Mod(x, m), y, m)
				}
				access.Store(k, z.Bits())
			}
			g.Job.Advance(hi - lo)
		}
	})
}
