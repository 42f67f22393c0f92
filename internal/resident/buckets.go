package resident

import (
	"cmp"
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

const (
	maxBucketWindow = 16
	// bucketDepth is about how many multiplications follow one another while most workers are idle.
	bucketDepth = 60
	// perBucket is the multiplications that weighing takes: a bucket is in two lines of its [grid], which are multiplied in pieces.
	perBucket = 2.5
)

// buckets computes one long product by Pippenger's method. For each place in the exponents, the
// bases are sorted into buckets by their digit there, and each bucket is multiplied up. That is one
// multiplication for each term and place, and all else depends on the number of buckets alone.
type buckets struct{ window int }

// planBuckets returns how many of n terms to take at once, the best window, and the
// multiplications that all n then take. The window is 0 if none fits the room.
func planBuckets(size Size, n, bits int) (length, window int, cost float64) {
	for w := 2; w <= maxBucketWindow; w++ {
		places := round.DivUp(bits, w)
		// A term needs its base, maybe its inverse, and at each place an entry of the index and a share of a piece.
		free := int64(size.Room) - (2*int64(places)<<w+int64(bits))*int64(size.bytes())
		fit := int(min(int64(n), free/int64((1+inverseScratch)*size.bytes()+places*(4+size.bytes()/maxPiece))))
		if fit <= maxTerms {
			continue
		}
		rounds := round.DivUp(n, fit)
		c := float64(n)*float64(places+1) + float64(rounds)*(perBucket*float64(places<<w)+float64(bucketDepth*size.Workers))
		if window == 0 || c < cost {
			length, window, cost = round.DivUp(n, rounds), w, c
		}
	}
	return length, window, cost
}

func (b buckets) run(ctx context.Context, machine Machine, pieces []*part) error {
	var (
		p, s     = pieces[0], sortings.Get()
		lines    grid
		planning parallel.Group
	)
	defer sortings.Put(s)
	defer planning.Wait()
	places := round.DivUp(p.bits, b.window)
	if err := cmp.Or(s.resize(places<<b.window, places*len(p.Y)), resize(&s.digits, places*len(p.Y))); err != nil {
		return err
	}
	planning.Go(func() { s.sort(ctx, p.Y, places, b.window) })
	planning.Go(func() { lines = newGrid(places, b.window) })

	var perBit []*big.Int
	_, err := run(ctx, machine, false, func(w *work) Span {
		w.setModuli([]*big.Int{p.M})
		x := w.alloc(len(p.X))
		bad := w.enterBases(x, terms{pieces, batch.SharedIndices(x.Len)})
		planning.Wait()
		w.do(1, ctx.Err)
		if w.err == nil && len(bad) == 0 {
			x = w.products(x, s.lists, s.index)
			x = w.products(x, lines.lines, lines.buckets)
			perBit = w.ints(w.products(x, lines.perBit, lines.ofBit))
		}
		return Span{}
	})
	if err == nil && perBit != nil {
		p.result, err = horner(ctx, perBit[:p.bits], p.M)
	}
	return err
}

// sort makes a list for each place and digit, which names the exponents that have that
// digit there. The lists of the digit 0 are left empty. It stops short if ctx is done.
func (s *sorting) sort(ctx context.Context, y []*big.Int, places, window int) {
	// So many exponents stay in a core's cache while each place is read.
	const grain = 256
	n := len(y)
	_ = parallel.For(ctx, n, grain, func(lo, hi int) {
		for place := range places {
			for i, exponent := range y[lo:hi] {
				s.digits[place*n+lo+i] = uint16(nat.BitsAt(exponent.Bits(), place*window, window))
			}
		}
	})
	_ = parallel.For(ctx, places, 1, func(place, _ int) {
		own, digits, start := s.lists[place<<window:][:1<<window], s.digits[place*n:][:n], uint32(place*n)
		placeBuckets(own, start, digits)
		for i, d := range digits {
			s.index[own[d].Start+own[d].Count] = uint32(i)
			own[d].Count++
		}
		own[0].Count = 0
	})
}

// placeBuckets gives each digit an empty list, with room in an index from `start` on for all that have the digit.
func placeBuckets(buckets []List, start uint32, digits []uint16) {
	clear(buckets)
	for _, d := range digits {
		buckets[d].Count++
	}
	for d, bucket := range buckets {
		buckets[d] = List{Start: start}
		start += bucket.Count
	}
}

// grid finds, for each place and each bit of a digit, the product of the buckets whose digit has
// that bit. A place's buckets lie in columns by their low bits and in rows by their high ones.
// So a bucket is in two lines, and a bit's product is that of half the columns, or half the rows.
type grid struct {
	lines, perBit  []List
	buckets, ofBit []uint32
}

func newGrid(places, window int) grid {
	g := grid{buckets: make([]uint32, 0, 2*places<<window)}
	// add has a line for each value of a field of the digit. Lines begin `step` apart, and their buckets lie `across` apart.
	add := func(first, field, step, across int) {
		base, length := len(g.lines), 1<<(window-field)
		for line := range 1 << field {
			g.lines = append(g.lines, List{Start: uint32(len(g.buckets)), Count: uint32(length)})
			for i := range length {
				g.buckets = append(g.buckets, uint32(first+line*step+i*across))
			}
		}
		for bit := range field {
			g.perBit = append(g.perBit, List{Start: uint32(len(g.ofBit)), Count: 1 << (field - 1)})
			for line := range 1 << field {
				if line>>bit&1 == 1 {
					g.ofBit = append(g.ofBit, uint32(base+line))
				}
			}
		}
	}
	for place, low := 0, window/2; place < places; place++ {
		add(place<<window, low, 1, 1<<low)
		add(place<<window, window-low, 1<<low, 1)
	}
	return g
}
