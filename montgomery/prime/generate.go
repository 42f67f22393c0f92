package prime

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// MaxCount is the most primes that one call generates.
const MaxCount = 1 << 24

// ErrNoPrime says that a range has been searched from end to end.
var ErrNoPrime = errors.New("the range holds no such prime")

// Spec describes the primes to generate. Set either Bits, or Min and Max.
type Spec struct {
	// Bits is their length. Their top two bits are set, so that the product of two has twice that length.
	Bits int
	// Min and Max are the ends of their range, and belong to it.
	Min, Max *big.Int
	// Safe asks for primes p for which (p−1)/2 is prime too.
	Safe bool
}

// Generate returns count primes. For each it reads a start from random, uniform in the
// range, and takes the first prime from there on, going round to the range's beginning
// if need be. So the same bytes give the same primes on every engine, a prime after a
// long gap is likelier than another, and in a small range primes come more than once.
//
// For keys, random must be [crypto/rand.Reader] or as good. Every power of a candidate takes constant
// time, but the sieve that picks the candidates does not: the package's documentation says what it shows.
func Generate(ctx context.Context, e *montgomery.Engine, random io.Reader, spec Spec, count int) ([]*big.Int, error) {
	var primes []*big.Int
	err := perform(ctx, e, count, func(ctx context.Context, c *call) error {
		whole, err := c.rangeOf(spec)
		switch {
		case err != nil:
			return err
		case random == nil:
			return fmt.Errorf("%w: the source of random bytes is nil", montgomery.ErrInvalid)
		case count < 0:
			return fmt.Errorf("%w: the count is negative", montgomery.ErrInvalid)
		case count > MaxCount:
			return fmt.Errorf("the count is %d, %w of %d", count, montgomery.ErrTooLarge, MaxCount)
		}
		s := newSearch(c, whole, spec.Safe)
		for len(primes) < count {
			// If the range may hold no prime, one scan finds that out before the rest start.
			n := min(count-len(primes), s.maxScans)
			if len(primes) == 0 && s.mayBeEmpty {
				n = 1
			}
			more, err := s.fromRandomStarts(ctx, random, n)
			if err != nil {
				return err
			}
			primes = append(primes, more...)
		}
		return nil
	})
	if err != nil {
		wipe(primes...)
		return nil, err
	}
	return primes, nil
}

// span is the numbers from `from` up to but not including `to`.
// Several spans may point to the same big.Int, so only a scan changes one in place.
type span struct{ from, to *big.Int }

func (s span) size() *big.Int { return new(big.Int).Sub(s.to, s.from) }

func (c *call) rangeOf(spec Spec) (span, error) {
	var problem string
	switch ranged := spec.Min != nil || spec.Max != nil; {
	case ranged && spec.Bits != 0:
		problem = "both a length and a range are given"
	case ranged && (spec.Min == nil || spec.Max == nil):
		problem = "a range needs both Min and Max"
	case ranged && spec.Min.Cmp(spec.Max) > 0:
		problem = "the range ends before it begins"
	case ranged && spec.Max.Cmp(two) < 0:
		return span{}, ErrNoPrime
	case ranged:
		whole := span{spec.Min, new(big.Int).Add(spec.Max, one)}
		if whole.from.Cmp(two) < 0 {
			whole.from = two
		}
		return whole, c.checkLength(spec.Max.BitLen(), montgomery.MaxModulusBits)
	case spec.Bits < 2:
		problem = fmt.Sprintf("a prime has at least 2 bits, not %d", spec.Bits)
	default:
		if err := c.checkLength(spec.Bits, montgomery.MaxModulusBits); err != nil {
			return span{}, err
		}
		return span{new(big.Int).Lsh(big.NewInt(3), uint(spec.Bits-2)), new(big.Int).Lsh(one, uint(spec.Bits))}, nil
	}
	return span{}, fmt.Errorf("%w: %s", montgomery.ErrInvalid, problem)
}

// fromRandomStarts returns n primes, each from a start of its own.
func (s *search) fromRandomStarts(ctx context.Context, random io.Reader, n int) ([]*big.Int, error) {
	// With 16 bytes to spare the remainder is uniform to within 2^-128, and no draw is ever refused.
	size := s.whole.size()
	bytes := make([]byte, (size.BitLen()+7)/8+16)
	defer clear(bytes)
	starts := make([]*big.Int, n)
	defer wipe(starts...)
	drawn := new(big.Int)
	defer wipe(drawn)
	after := make([]span, n)
	for i := range after {
		if _, err := io.ReadFull(random, bytes); err != nil {
			return nil, fmt.Errorf("cannot read random bytes: %w", err)
		}
		drawn.SetBytes(bytes)
		offset := newSecret(drawn)
		quotient, _ := new(big.Int).QuoRem(drawn, size, offset)
		starts[i] = new(big.Int).Add(s.whole.from, offset)
		wipe(offset, quotient)
		after[i] = span{starts[i], s.whole.to}
	}
	primes, err := s.firstIn(ctx, after)
	if err != nil {
		return nil, err
	}
	for i := range primes {
		if primes[i] != nil {
			continue
		}
		if s.least == nil {
			least, err := s.firstIn(ctx, []span{{s.whole.from, after[i].from}})
			if err != nil {
				wipe(primes...)
				return nil, err
			}
			s.least = least[0]
			if s.least == nil {
				return nil, ErrNoPrime
			}
		} else {
			s.advance(1)
		}
		primes[i] = new(big.Int).Set(s.least)
	}
	return primes, nil
}
