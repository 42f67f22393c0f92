package resident

import (
	"context"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/round"
)

// batching cuts the parts of a multi-exponentiation into pieces, and puts like pieces into batches.
type batching struct {
	// pieces is in order of owner.
	pieces  []*part
	batches []pieceBatch
	// Each of so many processors has `concurrency` batches at once.
	processors, concurrency int
}

// pieceBatch is some pieces that are computed together, on any one of the machines.
type pieceBatch struct {
	pieces   []*part
	method   method
	machines []Machine
}

// method sets the results of some pieces.
type method interface {
	run(ctx context.Context, machine Machine, pieces []*part) error
}

// kind is what the pieces of a batch have in common.
type kind struct {
	sizeClass int
	// A piece is either one of many with so many terms and such exponents, or alone in its buckets.
	terms, exponentClass int
	bucketWindow         int
}

// class is the machines for one size class of moduli, and the size that a batch may count on with any of them.
type class struct {
	machines []Machine
	size     Size
}

// newBatching keeps the batches that a processor has at once within `room` bytes.
func newBatching(ctx context.Context, machines Machines, parts []*part, room int) (*batching, error) {
	p := &batching{concurrency: ConcurrentBatches, pieces: make([]*part, 0, len(parts))}
	terms := 0
	for _, whole := range parts {
		terms += len(whole.X)
	}

	classes := make([]class, len(batch.SizeClasses))
	alike := map[kind][]*part{}
	for len(parts) > 0 {
		var run []*part
		run, parts = splitRun(parts)
		k := kind{exponentClass: batch.ExponentClass(run[0].bits)}
		k.sizeClass, _ = slices.BinarySearch(batch.SizeClasses, run[0].M.BitLen())
		c := &classes[k.sizeClass]
		if c.machines == nil {
			all, err := machines(ctx, batch.SizeClasses[k.sizeClass])
			if err != nil {
				return nil, err
			}
			*c = p.share(all, room)
		}
		length, bucketWindow := cut(c.size, run[0], round.DivUp(terms, p.processors))
		k.bucketWindow = bucketWindow
		if length >= len(run[0].X) {
			k.terms = len(run[0].X)
			p.pieces, alike[k] = append(p.pieces, run...), append(alike[k], run...)
			continue
		}
		for _, piece := range cutAll(run, length) {
			k.terms = len(piece.X)
			p.pieces, alike[k] = append(p.pieces, piece), append(alike[k], piece)
		}
	}
	for k, pieces := range alike {
		p.addBatches(classes[k.sizeClass], k, pieces)
	}
	return p, nil
}

// splitRun returns the first part with the short ones after it that are planned in the same way, and the rest.
func splitRun(parts []*part) (run, rest []*part) {
	first := parts[0]
	n := 1
	for _, p := range parts[1:] {
		like := p.M == first.M && len(p.X) == len(first.X) && batch.ExponentClass(p.bits) == batch.ExponentClass(first.bits)
		if !like || len(p.X) > maxTerms {
			break
		}
		n++
	}
	return parts[:n], parts[n:]
}

// cutAll cuts parts into pieces of at most so many terms.
func cutAll(parts []*part, length int) (pieces []*part) {
	for _, p := range parts {
		for lo := 0; lo < len(p.X); lo += length {
			hi := min(lo+length, len(p.X))
			pieces = append(pieces, &part{Product: Product{p.X[lo:hi], p.Y[lo:hi], p.M}, owner: p.owner, bits: p.bits})
		}
	}
	return pieces
}

// share returns the class of some machines, and lowers the concurrency to what their room allows.
func (p *batching) share(machines []Machine, room int) class {
	c := class{machines, machines[0].Size()}
	c.size.Room = min(c.size.Room, room)
	for _, m := range machines[1:] {
		c.size.Room = min(c.size.Room, m.Size().Room)
	}
	p.processors = len(machines)
	p.concurrency = min(p.concurrency, room/max(1, c.size.Room))
	return c
}

// addBatches makes at least a batch for each processor, if there are pieces enough.
func (p *batching) addBatches(c class, k kind, pieces []*part) {
	b, together := pieceBatch{method: buckets{k.bucketWindow}, machines: c.machines}, 1
	if k.bucketWindow == 0 {
		b.method, together = newStraus(c.size, pieces)
		together = min(together, round.DivUp(len(pieces), p.processors))
	}
	for b.pieces = range slices.Chunk(pieces, together) {
		p.batches = append(p.batches, b)
	}
}

// cut returns the terms in each piece of a part, and the window if they go into buckets.
// `terms` is one processor's share of all the parts' terms.
func cut(size Size, whole *part, terms int) (length, bucketWindow int) {
	n := min(len(whole.X), terms)
	// Terms share squarings only as far as that leaves the machine busy.
	length = min(max(terms/size.Workers, 1), maxTerms, max(1, size.Room/(16*size.bytes())))
	if n <= maxTerms {
		return length, 0
	}
	_, cost := strausWindow(whole.bits, length, maxStrausWindow)
	idle := max(1, float64(size.Workers)/float64(terms))
	inBuckets, window, bucketCost := planBuckets(size, n, whole.bits)
	if window > 0 && bucketCost < cost*float64(n)/float64(length)*idle {
		return inBuckets, window
	}
	return length, 0
}
