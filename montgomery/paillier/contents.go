package paillier

import (
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/montgomery"
)

// maxItems is the most ciphertexts that an array may have, and so the most terms of a sum.
const maxItems = resident.MaxLen

// contents is what is known of an array's values without the private key. Its numbers are never changed.
//
// The encoding goes out with the array, so its bound depends on nothing that the array's party may want to keep
// to itself: neither on the size of a selection, nor on that of a plain operand. It may be far too wide for that.
type contents struct {
	Encoding
	// reach is the tightest bound that is known, by which operations are refused. It stays with the array.
	reach *big.Int
	// These say that the reach has counted a selection, or measured a plain operand. The bound must then not even be compared with it.
	counted, measured bool
	// population, unless it is 0, says that the array comes from a selection out of so many items.
	population int
}

func contentsOf(e Encoding) contents { return contents{Encoding: e, reach: e.Bound} }

func product(x, y *big.Int) *big.Int { return new(big.Int).Mul(x, y) }
func sum(x, y *big.Int) *big.Int     { return new(big.Int).Add(x, y) }

func smaller(x, y *big.Int) *big.Int {
	if x.Cmp(y) < 0 {
		return x
	}
	return y
}

func larger(x, y *big.Int) *big.Int {
	if x.Cmp(y) > 0 {
		return x
	}
	return y
}

// settle returns the contents of a result, whose bounds may have outgrown the key.
//
// A slot that overflows damages its neighbour, and a big integer may be chosen so that it wraps
// round n into any range. So for those the reach must fit. For the other kinds the bound is cut down
// to a guarded one, and decryption fails the items that really are beyond that.
func (k *PublicKey) settle(c contents) (contents, error) {
	limit := k.defaultBound(c.Kind)
	switch {
	case c.Exponent < -MaxExponent || c.Exponent > MaxExponent:
		return c, fmt.Errorf("%w: the exponent %d is outside ±%d", ErrOverflow, c.Exponent, MaxExponent)
	case c.Slots > 0:
		limit = c.capacity()
		if c.reach.Cmp(limit) > 0 {
			const advice = "declare more headroom, or fewer bits or a higher exponent for the operands"
			return c, fmt.Errorf("%w: the result could pass 2^%d, and its packed slots hold 2^%d; %s", ErrOverflow, ceilLog2(c.reach)-1, c.SlotBits-2, advice)
		}
	case c.Kind == BigInt:
		limit = k.largest
		if c.reach.Cmp(limit) > 0 {
			const advice = "declare fewer bits for the big integers, or make them full width"
			return c, fmt.Errorf("%w: the result could have %d bits, and the key holds %d; %s", ErrOverflow, c.reach.BitLen(), limit.BitLen()-1, advice)
		}
	case c.Kind == FullWidth:
		c.Bound = limit
	}
	c.Bound = smaller(c.Bound, limit)
	c.reach = smaller(c.reach, limit)
	return c, nil
}

// scale returns the factor that takes mantissas from one exponent to a lower one.
func (k *PublicKey) scale(from, to int) (*big.Int, error) {
	if 4*(from-to) > k.room() {
		return nil, fmt.Errorf("%w: the exponents %d and %d are too far apart for a key of %d bits", ErrOverflow, from, to, k.Bits())
	}
	return powerOfTwo(4 * (from - to)), nil
}

// common returns contents that can hold the values of all the others, and the factor
// that takes each to its exponent. `combine` folds their bounds into the result's.
func (k *PublicKey) common(combine func(x, y *big.Int) *big.Int, all ...contents) (c contents, factors []*big.Int, err error) {
	c = all[0]
	c.Bound = new(big.Int)
	c.reach = new(big.Int)
	for _, other := range all {
		if other.Slots != c.Slots || other.SlotBits != c.SlotBits {
			const differ = "%w: one array has %d slots of %d bits in an item, and another %d of %d"
			return c, nil, fmt.Errorf(differ, montgomery.ErrInvalid, c.Slots, c.SlotBits, other.Slots, other.SlotBits)
		}
		c.Kind = max(c.Kind, other.Kind)
		c.Exponent = min(c.Exponent, other.Exponent)
		c.population = max(c.population, other.population)
		c.counted = c.counted || other.counted
		c.measured = c.measured || other.measured
	}
	for _, other := range all {
		factor, err := k.scale(other.Exponent, c.Exponent)
		if err != nil {
			return c, nil, err
		}
		factors = append(factors, factor)
		c.Bound = combine(c.Bound, product(other.Bound, factor))
		c.reach = combine(c.reach, product(other.reach, factor))
	}
	c, err = k.settle(c)
	return c, factors, err
}

// shownTerms returns how many terms the bound of a sum allows for.
//
// After a selection that is any number. Packed slots have little room to spare, so there
// it is the whole population, unless repeated indices have taken even more.
func (c contents) shownTerms(terms int) *big.Int {
	switch {
	case c.population == 0:
		return big.NewInt(int64(terms))
	case c.Slots > 0 && terms <= c.population:
		return big.NewInt(int64(c.population))
	}
	return big.NewInt(maxItems)
}

// summed returns the contents of a sum of up to so many values.
func (c contents) summed(terms int) contents {
	terms = max(terms, 1)
	c.Bound = product(c.Bound, c.shownTerms(terms))
	c.reach = product(c.reach, big.NewInt(int64(terms)))
	c.counted = c.counted || c.population > 0
	return c
}

// added is [PublicKey.common] for a + b. A loop may add up a selection item by item,
// so the first addition allows for all the terms that it could have, and the others stay within that bound.
func (k *PublicKey) added(a, b contents) (c contents, factors []*big.Int, err error) {
	c, factors, err = k.common(sum, a, b)
	if err != nil || c.population == 0 || c.counted {
		return c, factors, err
	}
	c.Bound = larger(product(a.Bound, factors[0]), product(b.Bound, factors[1]))
	switch {
	case c.measured:
		c.Bound = c.capacity()
	case c.reach.Cmp(c.Bound) > 0:
		c.Bound = product(c.Bound, c.shownTerms(2))
	}
	c, err = k.settle(c)
	return c, factors, err
}

// times returns the contents of a product with a multiplier.
func (c contents) times(multiplier contents) contents {
	c.Kind = max(c.Kind, multiplier.Kind)
	c.Exponent += multiplier.Exponent
	c.Bound = product(c.Bound, multiplier.Bound)
	c.reach = product(c.reach, multiplier.reach)
	c.measured = c.measured || multiplier.measured
	return c
}

// negated returns the contents of the values' negatives.
func (c contents) negated() contents {
	c.Kind = max(c.Kind, Int)
	return c
}
