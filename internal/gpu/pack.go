package gpu

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// packBytes is how much of a chunk one core packs or unpacks at a time.
const packBytes = 128 << 10

// operand is one of a group's, with the column that it is packed into.
type operand struct {
	to   mult.Column
	from *batch.Column
	load func(a *batch.Access, number []big.Word, k int)
}

func bases(g *batch.Group, to mult.Column) operand  { return operand{to, &g.Job.X, (*batch.Access).X} }
func second(g *batch.Group, to mult.Column) operand { return operand{to, &g.Job.Y, (*batch.Access).Y} }
func moduli(g *batch.Group, to mult.Column) operand { return operand{to, &g.Job.M, (*batch.Access).M} }

// residentColumn returns a resident column from some item on, as an operand of a multiplier.
func residentColumn(r *batch.Resident, item int) mult.Column {
	return mult.Column{Region: card.RegionAt(cuda.Ptr(r.Address)), Width: r.Words * wordBytes}.After(r.Slot(item))
}

// pack fills the staging of some of a group's operands, on all cores. Resident ones need none.
func pack(ctx context.Context, g *batch.Group, operands ...operand) error {
	operands = slices.DeleteFunc(operands, func(o operand) bool { return o.from.Resident != nil })
	widest := 0
	for _, o := range operands {
		widest = max(widest, o.to.Width)
	}
	return parallel.ForWorkers(ctx, g.Count, round.DivUp(packBytes, 2*widest), func() func(lo, hi int) {
		access := g.Access()
		return func(lo, hi int) {
			for _, o := range operands {
				o.pack(g, access, lo, hi)
			}
		}
	})
}

func (o operand) pack(g *batch.Group, access *batch.Access, lo, hi int) {
	staging, width := o.to.Bytes(), o.to.Width
	if o.to.Shared {
		hi = 1
	} else if g.LoadAll(staging[lo*width:hi*width], o.from, lo, hi) {
		return
	}
	for k := lo; k < hi; k++ {
		o.load(access, mult.Words(staging[k*width:][:width]), k)
	}
}

// unpack stores a group's results, on all cores. With mayDecline, it returns the items whose
// result is all ones instead, or for ModInverse tells the job of them. It cannot be cancelled: a chunk's results are stored all or not at all.
func unpack(g *batch.Group, results mult.Column, mayDecline bool) (declined []int) {
	if g.Job.Out.Resident != nil {
		return nil
	}
	staging, width := results.Bytes(), results.Width
	// A packed item with no inverse ends as zero anyway, and one long copy is quicker than many short ones.
	storeZeros := g.Op == batch.ModInverse && g.Job.Out.Width > 0
	grain := round.DivUp(packBytes, width)
	parts := make([][]int, round.DivUp(g.Count, grain))
	_ = parallel.ForWorkers(context.Background(), g.Count, grain, func() func(lo, hi int) {
		access := g.Access()
		store := func(lo, hi int) {
			if lo == hi || g.StoreAll(staging[lo*width:hi*width], lo, hi) {
				return
			}
			for k := lo; k < hi; k++ {
				access.Store(k, mult.Words(staging[k*width:][:width]))
			}
		}
		return func(lo, hi int) {
			var own []int
			next := lo
			for k := lo; mayDecline && k < hi; k++ {
				result := mult.Words(staging[k*width:][:width])
				if !allOnes(result) {
					continue
				}
				if g.Op == batch.ModInverse {
					g.Job.NoInverse(g.Items[k])
				} else {
					own = append(own, g.Items[k])
				}
				if storeZeros {
					clear(result)
				} else {
					store(next, k)
					next = k + 1
				}
			}
			store(next, hi)
			parts[lo/grain] = own
		}
	})
	declined = slices.Concat(parts...)
	g.Job.Advance(g.Count - len(declined))
	return declined
}

// allOnes reads every word, whatever they hold.
func allOnes(number []big.Word) bool {
	ones := ^big.Word(0)
	for _, w := range number {
		ones &= w
	}
	return ^ones == 0
}
