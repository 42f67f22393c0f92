package resident

import (
	"context"
	"math/big"
	"math/bits"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/ifma"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/parallel"
)

const (
	maxBucketWindow = 16
	// bucketDepth is about how many multiplications follow one another while most tasks are idle.
	bucketDepth = 60
)

// buckets computes one long product by Pippenger's method. For each place in the exponents, the
// bases are sorted into buckets by their digit there, and each bucket is multiplied up. That is one
// multiplication for each term and place, and all else depends on the number of buckets alone.
type buckets struct {
	machine Machine
	window  int
}

// planBuckets returns how many of n terms to take at once, the best window, and the
// multiplications that all n then take. The window is 0 if none fits the room.
func planBuckets(size Size, n, bits int) (length, window int, cost float64) {
	for w := 2; w <= maxBucketWindow; w++ {
		places := ceilDiv(bits, w)
		// A term needs its base, its exponent, and at each place an entry of the index and a share of a piece.
		free := int64(size.Room) - (2*int64(places)<<w+int64(bits))*int64(size.bytes())
		fit := int(min(int64(n), free/int64(size.bytes()+exponentWords(bits)*wordBytes+places*(4+size.bytes()/maxPiece))))
		if fit <= maxTerms {
			continue
		}
		rounds := ceilDiv(n, fit)
		c := float64(n)*float64(places+1) + float64(rounds)*(2.5*float64(places<<w)+float64(bucketDepth*size.Tasks))
		if window == 0 || c < cost {
			length, window, cost = ceilDiv(n, rounds), w, c
		}
	}
	return length, window, cost
}

func (b buckets) run(ctx context.Context, pieces []*part) error {
	p := pieces[0]
	var (
		lists   []List
		index   []uint32
		sorting sync.WaitGroup
	)
	sorting.Go(func() { lists, index = b.sort(ctx, p.Y, p.bits) })
	defer sorting.Wait()

	var perBit []*big.Int
	_, err := run(ctx, b.machine, false, func(w *work) Span {
		w.setModuli([]*big.Int{p.M})
		x := w.alloc(len(p.X))
		w.enter(x, residues(func(i int) (x, m *big.Int) { return p.X[i], p.M }))
		sorting.Wait()
		if w.do(1, ctx.Err); w.err == nil {
			perBit = w.ints(w.byBit(w.products(x, lists, index), b.window))
		}
		return Span{}
	})
	if err == nil {
		p.result, err = horner(ctx, perBit[:p.bits], p.M)
	}
	return err
}

// sort returns a list for each place and digit, which names the exponents that have that
// digit there. The lists of the digit 0 are left empty. It stops short if ctx is done.
func (b buckets) sort(ctx context.Context, y []*big.Int, expBits int) ([]List, []uint32) {
	const grain = 4096
	n, places := len(y), ceilDiv(expBits, b.window)
	// Word k of every exponent lies together, so that a place reads memory in order.
	words := make([]big.Word, exponentWords(expBits)*n)
	_ = parallel.For(ctx, n, grain, func() func(lo, hi int) {
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				for k, word := range y[i].Bits() {
					words[k*n+i] = word
				}
			}
		}
	})
	lists, index := make([]List, places<<b.window), make([]uint32, places*n)
	_ = parallel.For(ctx, places, 1, func() func(lo, hi int) {
		digits := make([]uint16, n)
		return func(place, _ int) {
			own, at := lists[place<<b.window:][:1<<b.window], place*b.window
			low, high, shift := words[at/bits.UintSize*n:], words[(at/bits.UintSize+1)*n:], uint(at%bits.UintSize)
			for i := range digits {
				digits[i] = uint16((low[i]>>shift | high[i]<<(bits.UintSize-shift)) & (1<<b.window - 1))
				own[digits[i]].Count++
			}
			start := uint32(place * n)
			for d := range own {
				own[d], start = List{Start: start}, start+own[d].Count
			}
			for i, d := range digits {
				index[own[d].Start+own[d].Count] = uint32(i)
				own[d].Count++
			}
			own[0].Count = 0
		}
	})
	return lists, index
}

// byBit returns, for each place and each bit of a digit, the product of the buckets whose
// digit has that bit. It lays a place's buckets out as a grid, whose columns are the low
// bits and whose rows are the high ones, so that each bucket is read only twice.
func (w *work) byBit(buckets Span, window int) Span {
	var (
		lines, perBit    []List
		index, lineIndex = make([]uint32, 0, 2*buckets.Len), []uint32(nil)
	)
	// addLines adds the products for a field of the digit, whose lines lie `step` apart.
	addLines := func(first, field, step, across int) {
		base, length := len(lines), 1<<(window-field)
		for line := range 1 << field {
			lines = append(lines, List{Start: uint32(len(index)), Count: uint32(length)})
			for i := range length {
				index = append(index, uint32(first+line*step+i*across))
			}
		}
		for bit := range field {
			perBit = append(perBit, List{Start: uint32(len(lineIndex)), Count: 1 << (field - 1)})
			for line := range 1 << field {
				if line>>bit&1 == 1 {
					lineIndex = append(lineIndex, uint32(base+line))
				}
			}
		}
	}
	for first, low := 0, window/2; first < buckets.Len; first += 1 << window {
		addLines(first, low, 1, 1<<low)
		addLines(first, window-low, 1<<low, 1)
	}
	return w.products(w.products(buckets, lines, index), perBit, lineIndex)
}

// horner returns the product of x[i]^(2^i) mod m. Each step needs the one before,
// which a core of the host does sooner than a GPU.
func horner(ctx context.Context, x []*big.Int, m *big.Int) (*big.Int, error) {
	const product, factor, rSquare = mont.Reg(0), mont.Reg(1), mont.Reg(2)
	newMachine := mont.NewWords
	if ifma.Available() {
		newMachine = ifma.NewFine
	}
	machine, number := newMachine(m.BitLen(), 3), make([]big.Word, batch.Words(m.BitLen()))
	load := func(z mont.Reg, x *big.Int) {
		fill(number, x)
		machine.Load(z, 0, number)
	}
	machine.SetModulus(0, m.Bits())
	machine.Prepare()
	load(rSquare, new(big.Int).Mod(powerOfTwo(2*machine.RBits()), m))
	load(product, x[len(x)-1])
	machine.Mul(product, product, rSquare)
	for i := len(x) - 2; i >= 0 && ctx.Err() == nil; i-- {
		load(factor, x[i])
		machine.Mul(factor, factor, rSquare)
		machine.Sqr(product, product)
		machine.Mul(product, product, factor)
	}
	load(factor, powerOfTwo(0))
	machine.Mul(product, product, factor)
	machine.Reduce(product)
	machine.Store(number, product, 0)
	return new(big.Int).SetBits(number), ctx.Err()
}
