package cpu

import (
	"context"
	"math/big"
	"runtime"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
)

// euclid is the kernel of the operations that find a GCD.
var euclid = &algorithm{
	name: "Euclid's algorithm", strategy: batch.Coarse, lanes: 1,
	newWorker: newGCDWorker, cost: gcdCost, speed: bigSpeed,
}

// EstimateGCD is [Backend.Estimate] for ModInverse, GCD and Jacobi, which have one kernel.
func EstimateGCD(s batch.Shape) Estimate { return euclid.offer(s).estimate() }

// RunGCD computes a group of ModInverse, GCD or Jacobi. It fails only when ctx is done.
func RunGCD(ctx context.Context, g *batch.Group) error {
	if g.Op != batch.ModInverse || g.Count == 1 {
		return euclid.offer(g.Shape).run(ctx, g)
	}
	// This bounds the memory that the inverses take on their way, and the time between reports of progress.
	const wordsPerCore = 1 << 16
	for items := range slices.Chunk(g.Items, runtime.GOMAXPROCS(0)*wordsPerCore/batch.Words(g.ModBits)) {
		if err := invert(ctx, g.Subset(items)); err != nil {
			return err
		}
	}
	return nil
}

// invert is for several items, since those with equal moduli share an inversion.
func invert(ctx context.Context, g *batch.Group) error {
	x, m := g.Pairs()
	inverses, err := batch.Invert(ctx, x, m)
	if err != nil {
		return err
	}
	access := g.Access()
	for k, inverse := range inverses {
		if inverse == nil {
			g.Job.Fail(batch.ErrNoInverse, g.Items[k])
		} else {
			access.Store(k, inverse.Bits())
		}
	}
	g.Job.Advance(g.Count)
	return nil
}

// gcdWorker takes each item by itself.
type gcdWorker struct {
	group  *batch.Group
	access batch.Access
	z      big.Int
	jacobi jacobi
}

func newGCDWorker(_ context.Context, g *batch.Group) worker {
	return &gcdWorker{group: g, access: *g.Access()}
}

func (w *gcdWorker) Run(lo, hi int) bool {
	for k := lo; k < hi; k++ {
		x, m := w.access.Pair(k)
		switch {
		case w.group.Op == batch.Jacobi:
			w.access.StoreSymbol(k, w.jacobi.symbol(x, m))
		case w.group.Op == batch.GCD:
			w.access.Store(k, w.z.GCD(nil, nil, x, m).Bits())
		case w.z.ModInverse(w.z.Mod(x, m), m) != nil:
			w.access.Store(k, w.z.Bits())
		default:
			w.group.Job.Fail(batch.ErrNoInverse, w.group.Items[k])
		}
	}
	return true
}

// Wipe has nothing to do: these operations take no secret.
func (w *gcdWorker) Wipe() {}
