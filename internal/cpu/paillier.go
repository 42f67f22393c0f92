package cpu

import (
	"context"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
)

// Decrypt stores the Paillier plaintexts of a group's X, which is resident, in constant time.
// It returns the items that are no ciphertexts, and stores nothing for those.
func (b *Backend) Decrypt(ctx context.Context, g *batch.Group, key *batch.Paillier, strategy batch.Strategy) (refused []int, err error) {
	err = b.inParts(g, key.Factors, strategy, func(part *batch.Group, run runner) error {
		items, err := decrypt(ctx, part, key, run)
		refused = append(refused, items...)
		return err
	})
	return refused, err
}

func decrypt(ctx context.Context, g *batch.Group, key *batch.Paillier, run runner) (refused []int, err error) {
	ciphertexts := newColumn(g.Count, 8*key.Factors[0].Reduce.Inputs)
	err = parallel.For(ctx, g.Count, mapGrain, func(lo, hi int) {
		writer := ciphertexts.Writer(0)
		for k := lo; k < hi; k++ {
			writer.Store(k, g.Job.X.Resident.Number(g.Items[k]))
		}
	})
	if err != nil {
		return nil, err
	}
	powers, err := raiseResidues(ctx, key.Factors, ciphertexts, run)
	defer wipe(powers...)
	if err != nil {
		return nil, err
	}

	// The second power overwrites the high half of the first, so that the two values of L lie side by side.
	var mu sync.Mutex
	n := key.Quotients[0].Words()
	err = eachItem(ctx, g.Count, 3*n+key.Recombine.ScratchWords(), func(k int, words []uint64) {
		var inexact uint64
		for j, quotient := range key.Quotients {
			u := words[j*n:][:2*n]
			nat.LoadWords(u, at(powers[j], k))
			inexact |= quotient.Apply(u)
		}
		if inexact == 0 {
			key.Recombine.Apply(at(g.Job.Out, g.Items[k]), words[:2*n], words[3*n:])
			return
		}
		mu.Lock()
		defer mu.Unlock()
		refused = append(refused, g.Items[k])
	})
	return refused, err
}
