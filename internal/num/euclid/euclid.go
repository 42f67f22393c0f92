// Package euclid finds GCDs and modular inverses by Lehmer's form of Euclid's algorithm. It takes variable time.
//
// math/big's does half a word for each pass over the numbers, and allocates
// as it goes. This does a whole word, in memory that it keeps.
package euclid

import (
	"math/big"
	"math/bits"
	"slices"
)

// A Solver holds the memory of one goroutine. Its zero value is ready.
type Solver struct {
	// The remainders a and b are equally long. Each step takes a multiple of one from the other.
	a, b []big.Word
	// The cofactors are equally long too, and empty for a GCD. For the inverse of x,
	// a = -aFactor·x and b = bFactor·x modulo m. Neither exceeds m, since a·bFactor + b·aFactor = m.
	aFactor, bFactor []big.Word

	quotient, rest, product big.Int
}

// GCD sets z to the greatest common divisor of x and y, which is not negative, and returns z.
func (s *Solver) GCD(z, x, y *big.Int) *big.Int {
	s.aFactor, s.bFactor = s.aFactor[:0], s.bFactor[:0]
	s.run(x, y)
	if isZero(s.a) || isOne(s.b) {
		return z.Set(view(s.b))
	}
	return z.Set(view(s.a))
}

// Inverse sets z to 1/x modulo a positive m. If there is none it reports false, and leaves z as it was.
func (s *Solver) Inverse(z, x, m *big.Int) bool {
	room := len(m.Bits()) + 1
	s.aFactor = append(slices.Grow(s.aFactor[:0], room), 0)
	s.bFactor = append(slices.Grow(s.bFactor[:0], room), 1)
	s.run(m, x)
	positive := x.Sign() >= 0
	var factor *big.Int
	switch {
	case isOne(s.a):
		factor, positive = view(s.aFactor), !positive
	case isOne(s.b):
		factor = view(s.bFactor)
	default:
		return false
	}
	switch {
	case isOne(m.Bits()):
		z.SetInt64(0)
	case positive:
		z.Set(factor)
	default:
		z.Sub(m, factor)
	}
	return true
}

// run starts from the magnitudes of a and b, and takes steps until one remainder is 0 or 1.
func (s *Solver) run(a, b *big.Int) {
	words := max(len(a.Bits()), len(b.Bits()), 1)
	s.a, s.b = padded(s.a, a, words), padded(s.b, b, words)
	for exceedsOne(s.a) && exceedsOne(s.b) {
		if len(s.a) == 1 && len(s.aFactor) == 0 {
			s.a[0], s.b[0] = wordGCD(s.a[0], s.b[0]), 0
			return
		}
		steps := leadingSteps(s.a, s.b)
		if steps == identity {
			s.divide()
		} else {
			steps.reduce(s.a, s.b)
			s.aFactor, s.bFactor = steps.grow(s.aFactor, s.bFactor)
		}
		for top := len(s.a) - 1; s.a[top]|s.b[top] == 0; top-- {
			s.a, s.b = s.a[:top], s.b[:top]
		}
	}
}

// divide takes one step that the leading words do not settle: its quotient is long, or its remainder short.
func (s *Solver) divide() {
	larger, smaller, grown, other := s.a, s.b, &s.aFactor, &s.bFactor
	if view(larger).Cmp(view(smaller)) < 0 {
		larger, smaller, grown, other = smaller, larger, other, grown
	}
	s.quotient.QuoRem(view(larger), view(smaller), &s.rest)
	clear(larger[copy(larger, s.rest.Bits()):])
	if len(*grown) == 0 {
		return
	}
	s.product.Mul(&s.quotient, view(*other))
	s.product.Add(&s.product, view(*grown))
	words := max(len(s.product.Bits()), len(*other))
	*grown, *other = padded(*grown, &s.product, words), padded(*other, view(*other), words)
}

// wordGCD is the binary method, for positive words. It needs no division, and gives no cofactors.
func wordGCD(a, b big.Word) big.Word {
	twos := bits.TrailingZeros(uint(a | b))
	a >>= bits.TrailingZeros(uint(a))
	for b != 0 {
		b >>= bits.TrailingZeros(uint(b)) % wordBits
		a, b = min(a, b), max(a, b)-min(a, b)
	}
	return a << twos
}

// view returns a number that shares x's memory.
func view(x []big.Word) *big.Int { return new(big.Int).SetBits(x) }

// padded returns x as so many words, in the memory of `reused` if that has room.
func padded(reused []big.Word, x *big.Int, words int) []big.Word {
	z := slices.Grow(reused[:0], words)[:words]
	clear(z[copy(z, x.Bits()):])
	return z
}

func exceedsOne(x []big.Word) bool { return x[0] > 1 || len(view(x).Bits()) > 1 }
func isZero(x []big.Word) bool     { return !exceedsOne(x) && x[0] == 0 }
func isOne(x []big.Word) bool      { return !exceedsOne(x) && x[0] == 1 }
