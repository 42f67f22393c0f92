package cpu

import (
	"context"
	"crypto/subtle"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
)

// Roots is RSA's private operation, for a group that describes the public one.
// It returns the items whose root failed the check, and stores nothing for those.
func (b *Backend) Roots(ctx context.Context, g *batch.Group, key *batch.CRT, strategy batch.Strategy) (wrong []int, err error) {
	return roots(ctx, g, key, func(ctx context.Context, g *batch.Group) error { return b.Run(ctx, g, strategy) })
}

func roots(ctx context.Context, g *batch.Group, key *batch.CRT, run runner) (wrong []int, err error) {
	job := g.Job
	given, found, again := newColumn(g.Count, job.X.Width), newColumn(g.Count, job.M.Width), newColumn(g.Count, job.M.Width)
	defer wipe(given, found, again)
	for k, item := range g.Items {
		copy(at(given, k), at(job.X, item))
	}

	residues, err := raiseResidues(ctx, key.Factors, given, run)
	defer wipe(residues...)
	if err != nil {
		return nil, err
	}
	if err := recombine(ctx, &key.Recombine, found, residues); err != nil {
		return nil, err
	}
	check := g.Subset(batch.SharedIndices(g.Count))
	check.Job = &batch.Job{Op: g.Op, X: found, Y: job.Y, M: job.M, Root: job.Root, Out: again}
	if err := run(ctx, check); err != nil {
		return nil, err
	}

	var mu sync.Mutex
	err = eachItem(ctx, g.Count, 0, func(k int, _ []uint64) {
		if subtle.ConstantTimeCompare(at(again, k), at(given, k)) == 1 {
			copy(at(job.Out, g.Items[k]), at(found, k))
			return
		}
		mu.Lock()
		defer mu.Unlock()
		wrong = append(wrong, g.Items[k])
	})
	return wrong, err
}
