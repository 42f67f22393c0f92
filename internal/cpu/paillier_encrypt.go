package cpu

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
)

// RaiseByCRT raises a group's X modulo each of a key's factors, and recombines the powers, in constant time. The results are resident.
func (b *Backend) RaiseByCRT(ctx context.Context, g *batch.Group, ready batch.Ready, key *batch.CRT, strategy batch.Strategy) error {
	return b.inParts(g, key.Factors, strategy, func(part *batch.Group, run runner) error {
		if err := ready(ctx, slices.Max(part.Items)+1); err != nil {
			return err
		}
		return raiseByCRT(ctx, part, key, run)
	})
}

func raiseByCRT(ctx context.Context, g *batch.Group, key *batch.CRT, run runner) error {
	given, results := newColumn(g.Count, g.Job.X.Width), newColumn(g.Count, 8*key.Recombine.Outputs)
	defer wipe(given, results)
	for k, item := range g.Items {
		copy(at(given, k), at(g.Job.X, item))
	}
	powers, err := raiseResidues(ctx, key.Factors, given, run)
	defer wipe(powers...)
	if err == nil {
		err = recombine(ctx, &key.Recombine, results, powers)
	}
	if err != nil {
		return err
	}
	return parallel.For(ctx, g.Count, mapGrain, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			results.Load(g.Job.Out.Resident.Number(g.Items[k]), k)
		}
	})
}
