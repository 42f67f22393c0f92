package cpu

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
)

// lehmer is the kernel of the operations that find a GCD.
var lehmer = &kernel{
	name: "Lehmer's GCD", strategy: batch.Coarse, lanes: 1,
	newWorker: newGCDWorker, cost: gcdCost, speed: bigSpeed,
}

// PlanGCD is [Backend.Plan] for ModInverse, GCD and Jacobi, which have one kernel.
func PlanGCD(s batch.Shape) batch.Plan { return lehmer.offer(s).plan() }

// RunGCD computes a group of ModInverse, GCD or Jacobi. It fails only when ctx is done.
func RunGCD(ctx context.Context, g *batch.Group) error { return lehmer.offer(g.Shape).run(ctx, g) }

func gcdCost(s batch.Shape) (start, pass float64) {
	n := float64(batch.Words(s.ModBits))
	if s.Op == batch.GCD {
		return 300, 200 + 350*n + 4*n*n
	}
	return 300, 400 + 450*n + 9*n*n
}

type gcdWorker struct {
	access *batch.Access
	group  *batch.Group
	z      big.Int
}

func newGCDWorker(g *batch.Group, _ <-chan struct{}) worker {
	return &gcdWorker{access: g.Access(), group: g}
}

func (w *gcdWorker) Run(lo, hi int) bool {
	for k := lo; k < hi; k++ {
		x, m := w.access.Pair(k)
		switch w.group.Op {
		case batch.GCD:
			w.access.Store(k, w.z.GCD(nil, nil, x, m).Bits())
		case batch.Jacobi:
			w.access.StoreSymbol(k, big.Jacobi(x, m))
		default:
			w.invert(k, x, m)
		}
	}
	return true
}

func (w *gcdWorker) invert(k int, x, m *big.Int) {
	if w.z.ModInverse(w.z.Mod(x, m), m) == nil {
		w.group.Job.Fail(batch.ErrNoInverse, w.group.Items[k])
		return
	}
	w.access.Store(k, w.z.Bits())
}

// Wipe has nothing to do: these operations take no secret.
func (w *gcdWorker) Wipe() {}
