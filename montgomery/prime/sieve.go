package prime

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// sieve finds the numbers in a window that have no small factor. It looks only at
// odd numbers or, for safe primes, at those that are 3 mod 4.
type sieve struct {
	safe bool
	// The sieving primes are those below 2^boundBits.
	boundBits int
	// positions is how many numbers a window has.
	positions int
}

// strideBits returns log2 of the distance between positions.
func (s sieve) strideBits() uint {
	if s.safe {
		return 2
	}
	return 1
}

// window is a sieved run of numbers. Its survivors are the positions of those that
// have no small factor and are not tested yet.
type window struct {
	first     *big.Int // the number in position 0
	survivors []uint32
	// sieved is the survivors as they were before any test. Their pattern gives the first number away.
	sieved []uint32
}

func (w window) wipe() {
	wipe(w.first)
	clear(w.sieved)
}

// newSecret returns a zero with room for a little more than x, so that math/big leaves no copy behind as it grows.
func newSecret(x *big.Int) *big.Int {
	const spareWords = 3
	return new(big.Int).SetBits(make([]big.Word, 0, len(x.Bits())+spareWords))
}

// wipe overwrites the numbers that are not nil.
func wipe(numbers ...*big.Int) {
	for _, n := range numbers {
		if n != nil {
			nat.WipeInts(n)
		}
	}
}

func (s sieve) candidate(w window, i int) *big.Int {
	z := newSecret(w.first)
	return z.Add(w.first, z.SetUint64(uint64(w.survivors[i])<<s.strideBits()))
}

// next sieves the first window of a span, and also returns the rest of the span.
// The span must lie above twice the largest sieving prime.
func (s sieve) next(in span) (window, span) {
	shift := s.strideBits()
	w := window{first: newSecret(in.from).Or(in.from, big.NewInt(1<<shift-1))}
	positions := s.positions
	room := newSecret(in.to).Sub(in.to, w.first)
	room.Rsh(room.Add(room, big.NewInt(1<<shift-1)), shift)
	if room.Cmp(big.NewInt(int64(positions))) < 0 {
		positions = max(0, int(room.Int64()))
	}

	marked := make([]uint64, positions/64+1)
	defer clear(marked)
	for _, d := range divisorsBelow[s.boundBits]() {
		rest := d.remainder(w.first)
		for _, prime := range d.primes {
			p := uint32(prime)
			// Mark the positions at which n = first + 2^shift·position is 0 mod p.
			// For safe primes, also mark those at which it is 1, since p then divides (n−1)/2.
			for target := range uint32(shift) {
				position := target + p - uint32(rest%uint(p))
				for range shift {
					position = (position + p&-(position&1)) / 2
				}
				if position >= p {
					position -= p
				}
				for ; position < uint32(positions); position += p {
					marked[position/64] |= 1 << (position % 64)
				}
			}
		}
	}
	w.sieved = unmarked(marked, positions)
	w.survivors = w.sieved
	return w, span{room.Add(w.first, big.NewInt(int64(positions)<<shift)), in.to}
}

// unmarked returns the positions below `end` whose bits are not set. It counts them first, so as to leave no copy.
func unmarked(marked []uint64, end int) []uint32 {
	most := 0
	for _, word := range marked {
		most += bits.OnesCount64(^word)
	}
	positions := make([]uint32, 0, most)
	for i, word := range marked {
		for free := ^word; free != 0; free &= free - 1 {
			if position := 64*i + bits.TrailingZeros64(free); position < end {
				positions = append(positions, uint32(position))
			}
		}
	}
	return positions
}
