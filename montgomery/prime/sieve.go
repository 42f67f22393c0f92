package prime

import (
	"math/big"
	"math/bits"
)

// sieve finds the numbers in a window that have no small factor. It looks only at
// odd numbers or, for safe primes, at those that are 3 mod 4.
type sieve struct {
	safe bool
	// boundBits is the length of the sieving primes, and slots that of a window.
	boundBits, slots int
}

// strideBits returns log2 of the distance between slots.
func (s sieve) strideBits() uint {
	if s.safe {
		return 2
	}
	return 1
}

// window is what is left of a stretch of slots.
type window struct {
	first     *big.Int // the number in slot 0
	survivors []uint32
}

func (s sieve) candidate(w window, i int, z *big.Int) *big.Int {
	return z.Add(w.first, z.SetUint64(uint64(w.survivors[i])<<s.strideBits()))
}

// next sieves the first window of a span that lies above the sieving primes and
// their doubles. It also returns the rest of the span.
func (s sieve) next(in span) (window, span) {
	shift := s.strideBits()
	w := window{first: new(big.Int).Or(in.from, big.NewInt(1<<shift-1))}
	slots := s.slots
	room := new(big.Int).Sub(in.to, w.first)
	if room.Rsh(room.Add(room, big.NewInt(1<<shift-1)), shift); room.Cmp(big.NewInt(int64(slots))) < 0 {
		slots = max(0, int(room.Int64()))
	}

	struck := make([]uint64, slots/64+1)
	for _, d := range divisorsBelow[s.boundBits]() {
		rest := d.remainder(w.first)
		for _, p := range d.primes {
			// first + 2^shift·slot is 0 mod p. If it is 1 mod p, then p divides its half.
			for target := range uint32(shift) {
				slot := target + p - uint32(rest%uint(p))
				for range shift {
					slot = (slot + p&-(slot&1)) / 2
				}
				if slot >= p {
					slot -= p
				}
				for ; slot < uint32(slots); slot += p {
					struck[slot/64] |= 1 << (slot % 64)
				}
			}
		}
	}
	for i, word := range struck {
		for free := ^word; free != 0; free &= free - 1 {
			if slot := 64*i + bits.TrailingZeros64(free); slot < slots {
				w.survivors = append(w.survivors, uint32(slot))
			}
		}
	}
	return w, span{room.Add(w.first, big.NewInt(int64(slots)<<shift)), in.to}
}
