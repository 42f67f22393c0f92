package cpu

import (
	"context"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/euclid"
)

// The algorithms of the operations that find a GCD. Users see one name for both.
var (
	gcdAndJacobi = &algorithm{
		name: euclidName, strategy: batch.Coarse, lanes: 1,
		newWorker: newGCDWorker, cost: gcdCost, speed: bigSpeed,
	}
	inverting = &algorithm{
		name: euclidName, strategy: batch.Coarse, lanes: 1,
		newWorker: newInverseWorker, cost: inverseCost, speed: bigSpeed,
		leastGrain: func(s batch.Shape) int { return batch.InverseGrain(s.Count, s.OneModulus) },
	}
)

const euclidName = "Euclid's algorithm"

// EstimateGCD is [Backend.Estimate] for ModInverse, GCD and Jacobi, whatever the strategy.
func EstimateGCD(s batch.Shape) Estimate {
	if s.Op == batch.ModInverse {
		return inverting.offer(s).estimate()
	}
	return gcdAndJacobi.offer(s).estimate()
}

// gcdWorker finds GCDs or Jacobi symbols.
type gcdWorker struct {
	op     batch.Op
	access batch.Access
	z      big.Int
	solver euclid.Solver
	jacobi jacobi
}

func newGCDWorker(_ context.Context, g *batch.Group) worker {
	return &gcdWorker{op: g.Op, access: *g.Access()}
}

func (w *gcdWorker) Run(lo, hi int) bool {
	for k := lo; k < hi; k++ {
		x, m := w.access.Pair(k)
		if w.op == batch.Jacobi {
			w.access.StoreSymbol(k, w.jacobi.symbol(x, m))
		} else {
			w.access.Store(k, w.solver.GCD(&w.z, x, m).Bits())
		}
	}
	return true
}

// Wipe has nothing to do: these operations take no secret.
func (w *gcdWorker) Wipe() {}

// inverters spares a short batch the allocation of each item's numbers.
var inverters = sync.Pool{New: func() any { return new(batch.Inverter) }}

type inverseWorker struct {
	ctx    context.Context
	group  *batch.Group
	access batch.Access
}

func newInverseWorker(ctx context.Context, g *batch.Group) worker {
	return &inverseWorker{ctx: ctx, group: g, access: *g.Access()}
}

func (w *inverseWorker) Run(lo, hi int) bool {
	inverter := inverters.Get().(*batch.Inverter)
	defer inverters.Put(inverter)
	inverter.Run(w.ctx, lo, hi, w.access.Pair, w.store)
	return w.ctx.Err() == nil
}

func (w *inverseWorker) store(k int, inverse *big.Int) {
	if inverse == nil {
		w.group.Job.NoInverse(w.group.Items[k])
	} else {
		w.access.Store(k, inverse.Bits())
	}
}

// Wipe has nothing to do: ModInverse takes no secret.
func (w *inverseWorker) Wipe() {}
