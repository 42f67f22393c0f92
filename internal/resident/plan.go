package resident

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
)

// plan cuts the parts of a multi-exponentiation into pieces, and gives those to tasks.
type plan struct {
	// pieces is in order of owner.
	pieces      []part
	tasks       []task
	concurrency int
	// room is the most scratch that a task was allowed.
	room int
}

// task computes the results of some pieces.
type task struct {
	pieces []*part
	run    func(ctx context.Context, pieces []*part) error
}

// way is what the pieces of a task have in common.
type way struct {
	machine Machine // nil for even moduli
	// A piece is either one of many with so many terms and such exponents, or alone in its buckets.
	terms, exponentClass int
	bucketWindow         int
}

// newPlan allows a task its machine's room, halved `shrink` times.
func newPlan(ctx context.Context, backend Backend, parts []part, shrink int) (*plan, error) {
	p := &plan{concurrency: max(1, concurrentTasks>>shrink), pieces: make([]part, 0, len(parts))}
	machines, terms := make([]Machine, len(batch.SizeClasses)), 0
	for _, whole := range parts {
		terms += len(whole.X)
	}
	sizeOf := func(machine Machine) Size {
		size := machine.Size()
		size.Room >>= shrink
		p.room = max(p.room, size.Room)
		return size
	}

	var ways []way
	for _, whole := range parts {
		how, length := way{}, 1
		if whole.M.Bit(0) == 1 {
			class, _ := slices.BinarySearch(batch.SizeClasses, whole.M.BitLen())
			if machines[class] == nil {
				var err error
				if machines[class], err = backend.Machine(ctx, batch.SizeClasses[class]); err != nil {
					return nil, err
				}
			}
			how.machine = machines[class]
			length, how.bucketWindow = cut(sizeOf(how.machine), whole, terms)
		}
		for lo := 0; lo < len(whole.X); lo += length {
			piece, hi := whole, min(lo+length, len(whole.X))
			piece.X, piece.Y = whole.X[lo:hi], whole.Y[lo:hi]
			how.terms, how.exponentClass = hi-lo, batch.ExponentClass(whole.bits)
			p.pieces, ways = append(p.pieces, piece), append(ways, how)
		}
	}

	alike := map[way][]*part{}
	for i, how := range ways {
		alike[how] = append(alike[how], &p.pieces[i])
	}
	for how, pieces := range alike {
		t, together := task{run: backend.runEven}, len(pieces)
		switch {
		case how.bucketWindow > 0:
			t.run, together = buckets{how.machine, how.bucketWindow}.run, 1
		case how.machine != nil:
			var s straus
			s, together = newStraus(how.machine, sizeOf(how.machine), pieces)
			t.run = s.run
		}
		for t.pieces = range slices.Chunk(pieces, together) {
			p.tasks = append(p.tasks, t)
		}
	}
	return p, nil
}

// cut returns the terms in each piece of a part, and the window if they go into buckets.
// `terms` counts those of the whole batch.
func cut(size Size, whole part, terms int) (length, bucketWindow int) {
	n := len(whole.X)
	// Terms share squarings only as far as that leaves work for every task.
	length = min(max(terms/size.Tasks, 1), maxTerms, max(1, size.Room/(16*size.bytes())))
	if n <= maxTerms {
		return length, 0
	}
	_, cost := strausWindow(whole.bits, length, maxStrausWindow)
	idle := max(1, float64(size.Tasks)/float64(terms))
	if inBuckets, window, bucketCost := planBuckets(size, n, whole.bits); window > 0 && bucketCost < cost*float64(n)/float64(length)*idle {
		return inBuckets, window
	}
	return length, 0
}

// runEven computes pieces of one term each.
func (b Backend) runEven(ctx context.Context, pieces []*part) error {
	job := &batch.Job{Out: batch.Column{Ints: make([]*big.Int, len(pieces))}}
	for _, p := range pieces {
		job.X.Ints, job.Y.Ints, job.M.Ints = append(job.X.Ints, p.X[0]), append(job.Y.Ints, p.Y[0]), append(job.M.Ints, p.M)
	}
	split, err := job.Split(ctx, batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits})
	for _, g := range split.Groups {
		if err == nil {
			err = b.Even(ctx, g)
		}
	}
	for i, p := range pieces {
		p.result = job.Out.Ints[i]
	}
	pieces[0].inverses = split.Inverses
	return err
}
