package resident

import (
	"context"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
)

// ConcurrentBatches is how many batches of pieces a machine has at once, if there is room.
// They overlap packing with computing, and small batches with each other.
const ConcurrentBatches = 8

// Machines returns one for each processor that is to share some work, for odd moduli of up to so many bits.
type Machines func(ctx context.Context, modBits int) ([]Machine, error)

// Run computes the products of odd moduli, with about `room` bytes of scratch on each processor.
// After an error it may be called again, with other machines too, and does only what is unfinished.
func (e *MultiExp) Run(ctx context.Context, machines Machines, room int) error {
	p, err := newBatching(ctx, machines, e.odd, room)
	if err != nil {
		return err
	}
	err = e.runBatches(ctx, p)
	e.odd = nil
	for _, piece := range p.pieces {
		if !piece.done {
			e.odd = append(e.odd, piece)
		}
	}
	e.finish(slices.DeleteFunc(p.pieces, func(piece *part) bool { return !piece.done }))
	return err
}

// runBatches gives each worker a first batch, and then the next that nobody has. So a faster processor takes more.
func (e *MultiExp) runBatches(ctx context.Context, p *batching) error {
	var (
		next   atomic.Int64
		failed atomic.Bool
	)
	workers := min(len(p.batches), p.processors*p.concurrency)
	next.Store(int64(workers))
	return parallel.All(workers, func(worker int) error {
		for i := worker; i < len(p.batches) && !failed.Load(); i = int(next.Add(1)) - 1 {
			b := p.batches[i]
			if err := b.method.run(ctx, b.machines[worker%p.processors], b.pieces); err != nil {
				failed.Store(true)
				return err
			}
			e.advance(b.pieces)
		}
		return nil
	})
}

func (e *MultiExp) finish(pieces []*part) {
	if e.finished == nil {
		e.finished = pieces // which spares the usual case a copy and a sort
		return
	}
	e.finished = append(e.finished, pieces...)
	slices.SortFunc(e.finished, func(a, b *part) int { return a.owner - b.owner })
}

// Unfinished returns the products of odd moduli that Run has still to finish.
func (e *MultiExp) Unfinished() (products []int) {
	for _, p := range e.odd {
		products = append(products, p.owner)
	}
	return slices.Compact(products)
}

// RunEven computes the products of even moduli. It has `run` find their powers, as a job of ModExp.
func (e *MultiExp) RunEven(run func(*batch.Job) error) error {
	if len(e.even) == 0 {
		return nil
	}
	job := &batch.Job{Op: batch.ModExp}
	var powers []*part
	for _, p := range e.even {
		job.X.Ints = append(job.X.Ints, p.X...)
		job.Y.Ints = append(job.Y.Ints, p.Y...)
		for range p.X {
			job.M.Ints = append(job.M.Ints, p.M)
			powers = append(powers, &part{Product: Product{M: p.M}, owner: p.owner})
		}
	}
	job.Out.Ints = make([]*big.Int, len(powers))
	if err := run(job); err != nil {
		return err
	}
	for i, result := range job.Out.Ints {
		powers[i].result = result
	}
	e.finish(powers)
	return nil
}
