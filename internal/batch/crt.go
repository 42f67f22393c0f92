package batch

import (
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/num/rns"
)

// CRT is the secret half of an RSA key, prepared for the Chinese remainder theorem.
type CRT struct {
	Factors []Factor
	// Recombine takes a residue for each factor, all padded to the widest's
	// words, to the number below the modulus that has them.
	Recombine nat.LinearMap
}

// Factor is what belongs to one prime p.
type Factor struct {
	// Prime and Exponent hold one packed number each. The first byte of p is
	// not zero, and the exponent is 1/e mod p-1, as wide as p.
	Prime, Exponent Column
	// Reduce takes a number as wide as the modulus to its residue.
	Reduce  nat.LinearMap
	Systems rns.Prepared
}

// NewCRT prepares a key that has been validated. It takes variable time.
func NewCRT(n *big.Int, primes, exponents []*big.Int) *CRT {
	c := &CRT{Factors: make([]Factor, len(primes))}
	words := func(x *big.Int) int { return nat.WordsFor((x.BitLen() + 7) / 8) }
	var terms []nat.Term
	for i, p := range primes {
		f, width := &c.Factors[i], (p.BitLen()+7)/8
		f.Prime, f.Exponent = PackOne(p, width), PackOne(exponents[i], width)
		f.Reduce = nat.NewLinearMap(p, nat.Term{Weight: big.NewInt(1), Words: words(n)})
		// The weight is 1 modulo p, and 0 modulo the other primes.
		others := new(big.Int).Div(n, p)
		inverse := new(big.Int).ModInverse(others, p)
		weight := new(big.Int).Mul(others, inverse)
		defer nat.WipeInts(others, inverse, weight)
		terms = append(terms, nat.Term{Weight: weight, Words: words(slices.MaxFunc(primes, (*big.Int).Cmp))})
	}
	c.Recombine = nat.NewLinearMap(n, terms...)
	return c
}

// PackOne returns the packed column of one number.
func PackOne(x *big.Int, width int) Column {
	return Column{Data: x.FillBytes(make([]byte, width)), Width: width}
}

// Group returns the group that raises some residues, in place, to the prime's exponent.
func (f *Factor) Group(items []int, residues Column) *Group {
	bits := 8 * f.Prime.Width
	return &Group{
		Shape: Shape{Op: ModExpSecret, Count: len(items), ModBits: bits, ExpBits: bits, OneModulus: true, OneExponent: true},
		Job:   &Job{Op: ModExpSecret, X: residues, Y: f.Exponent, M: f.Prime, Out: residues, Systems: &f.Systems},
		Items: items, MinModBits: bits - 7,
	}
}

// Shape returns the exponentiations that so many private operations take.
func (c *CRT) Shape(count int) Shape {
	s := Shape{Op: ModExpSecret, Count: count * len(c.Factors), OneModulus: true, OneExponent: true}
	for i := range c.Factors {
		s.ModBits = max(s.ModBits, 8*c.Factors[i].Prime.Width)
	}
	s.ExpBits = s.ModBits
	return s
}

// Wipe overwrites the key with zeros.
func (c *CRT) Wipe() {
	for i := range c.Factors {
		f := &c.Factors[i]
		clear(f.Prime.Data)
		clear(f.Exponent.Data)
		f.Reduce.Wipe()
		f.Systems.Wipe()
	}
	c.Recombine.Wipe()
}
