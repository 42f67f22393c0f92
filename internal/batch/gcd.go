package batch

import (
	"cmp"
	"math/big"
	"math/bits"
)

// FindsGCD reports whether the operation is ModInverse, GCD or Jacobi. Their operands are X and M.
//
// GCD's M is its y. The shorter of its operands that is not zero counts as its modulus:
// that has the modulus's limit and sets the size class, and the other is reduced by it if need be.
func (op Op) FindsGCD() bool { return op == ModInverse || op == GCD || op == Jacobi }

// measurePair is measure for the operations that find a GCD.
func (j *Job) measurePair(i int, limits Limits) (modBits int, err error) {
	switch {
	case j.X.missing(i) || j.M.missing(i):
		return 0, ErrNil
	case j.Op == GCD:
		return measureGCD(j.X.bitLen(i), j.M.bitLen(i), limits)
	}
	modBits, err = j.measureModulus(i, limits)
	if err == nil && j.Op == Jacobi && !j.M.odd(i) {
		return 0, ErrEvenModulus
	}
	return modBits, err
}

func measureGCD(xBits, yBits int, limits Limits) (modBits int, err error) {
	modBits = cmp.Or(min(xBits, yBits), xBits, yBits, 1)
	switch {
	case modBits > limits.Modulus:
		return 0, tooLarge("the shortest non-zero operand", modBits, limits.Modulus)
	case xBits > MaxOperandBits:
		return 0, tooLarge("x", xBits, MaxOperandBits)
	case yBits > MaxOperandBits:
		return 0, tooLarge("y", yBits, MaxOperandBits)
	}
	return modBits, nil
}

// Pair returns X and M as integers that are valid until the next call and must not be changed.
func (a *Access) Pair(k int) (x, m *big.Int) {
	i := a.group.Items[k]
	return a.job.X.view(i, &a.x), a.job.M.view(i, &a.m)
}

func (c *Column) ints(items []int) []*big.Int {
	numbers := make([]*big.Int, len(items))
	for k, i := range items {
		if c.packed() {
			numbers[k] = new(big.Int).SetBytes(c.bytes(i))
		} else {
			numbers[k] = c.bigInt(i)
		}
	}
	return numbers
}

// GCDX fills dst, of at least ModBits bits, with |x|, or with its remainder by y if it does not fit.
func (a *Access) GCDX(dst []big.Word, k int) { a.magnitude(dst, &a.job.X, &a.job.M, a.group.Items[k]) }

// GCDY is GCDX for y. One of the two always fits, so the GCD is kept.
func (a *Access) GCDY(dst []big.Word, k int) { a.magnitude(dst, &a.job.M, &a.job.X, a.group.Items[k]) }

func (a *Access) magnitude(dst []big.Word, c, other *Column, i int) {
	if !c.exceeds(i, len(dst)*bits.UintSize) {
		c.Load(dst, i)
		return
	}
	a.quotient.QuoRem(c.view(i, &a.x), other.view(i, &a.m), &a.rest)
	clear(dst[copy(dst, a.rest.Bits()):])
}

// StoreSymbol stores a result of Jacobi, whose Out has a signed byte for each item.
func (a *Access) StoreSymbol(k, symbol int) { a.job.Out.Data[a.group.Items[k]] = byte(symbol) }
