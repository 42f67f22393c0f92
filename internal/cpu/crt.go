package cpu

import (
	"context"
	"crypto/subtle"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
)

// mapGrain is how many items a core splits, joins or compares at a time.
const mapGrain = 64

// Roots is RSA's private operation, for a group that describes the public one and
// has all its job's items. It returns the items whose root failed the check, and stores nothing for those.
func (b *Backend) Roots(ctx context.Context, g *batch.Group, key *batch.CRT, strategy batch.Strategy) (wrong []int, err error) {
	return roots(ctx, g, key, func(ctx context.Context, g *batch.Group) error { return b.Run(ctx, g, strategy) })
}

func roots(ctx context.Context, g *batch.Group, key *batch.CRT, run func(context.Context, *batch.Group) error) (wrong []int, err error) {
	column := func(width int) batch.Column { return batch.Column{Data: make([]byte, g.Count*width), Width: width} }
	given, found, again := g.Job.X, column(g.Job.M.Width), column(g.Job.M.Width)
	defer clear(found.Data)
	defer clear(again.Data)
	residues := make([]batch.Column, len(key.Factors))
	for i := range residues {
		residues[i] = column(key.Factors[i].Prime.Width)
		defer clear(residues[i].Data)
	}

	if err := split(ctx, key, residues, given); err != nil {
		return nil, err
	}
	var primes errgroup.Group
	for i, r := range residues {
		primes.Go(func() error { return run(ctx, key.Factors[i].Group(g.Items, r)) })
	}
	if err := primes.Wait(); err != nil {
		return nil, err
	}
	if err := join(ctx, key, found, residues); err != nil {
		return nil, err
	}
	check := *g
	check.Job = &batch.Job{Op: g.Op, X: found, Y: g.Job.Y, M: g.Job.M, Out: again}
	if err := run(ctx, &check); err != nil {
		return nil, err
	}

	var mu sync.Mutex
	err = eachItem(ctx, g.Count, 0, func(i int, _ []uint64) {
		if subtle.ConstantTimeCompare(at(again, i), at(given, i)) == 1 {
			copy(at(g.Job.Out, i), at(found, i))
			return
		}
		mu.Lock()
		defer mu.Unlock()
		wrong = append(wrong, i)
	})
	return wrong, err
}

func at(c batch.Column, i int) []byte { return c.Data[i*c.Width:][:c.Width] }

// split reduces each number modulo each prime.
func split(ctx context.Context, key *batch.CRT, residues []batch.Column, numbers batch.Column) error {
	inputs := nat.WordsFor(numbers.Width)
	return eachItem(ctx, numbers.Len(), inputs+key.Recombine.ScratchWords(), func(i int, words []uint64) {
		nat.LoadWords(words[:inputs], at(numbers, i))
		for j, r := range residues {
			key.Factors[j].Reduce.Apply(at(r, i), words[:inputs], words[inputs:])
		}
	})
}

// join sets each number to the one that has the given residues.
func join(ctx context.Context, key *batch.CRT, numbers batch.Column, residues []batch.Column) error {
	inputs := key.Recombine.Inputs
	each := inputs / len(residues)
	return eachItem(ctx, numbers.Len(), inputs+key.Recombine.ScratchWords(), func(i int, words []uint64) {
		for j, r := range residues {
			nat.LoadWords(words[j*each:][:each], at(r, i))
		}
		key.Recombine.Apply(at(numbers, i), words[:inputs], words[inputs:])
	})
}

// eachItem runs step on all cores, and lends it so many words, which are then wiped.
func eachItem(ctx context.Context, count, room int, step func(i int, words []uint64)) error {
	return parallel.For(ctx, count, mapGrain, func() func(lo, hi int) {
		words := make([]uint64, room)
		return func(lo, hi int) {
			defer clear(words)
			for i := lo; i < hi; i++ {
				step(i, words)
			}
		}
	})
}
