package batch

import (
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/num/rns"
)

// Factor is one secret modulus of a private key, with the secret exponent that belongs to it.
type Factor struct {
	// Modulus and Exponent hold one packed number each. The first byte of the modulus is not zero.
	Modulus, Exponent Column
	// Root, unless it is empty, holds the number whose square is the modulus.
	Root Column
	// Reduce takes a number as wide as the key's public modulus to its residue.
	Reduce  nat.LinearMap
	Systems rns.Prepared
}

// NewFactor prepares an odd factor of n, and a packed exponent. It takes variable time.
func NewFactor(n, modulus *big.Int, exponent Column) *Factor {
	return &Factor{
		Modulus:  PackOne(modulus, bytesOf(modulus)),
		Exponent: exponent,
		Reduce:   nat.NewLinearMap(modulus, nat.Term{Weight: big.NewInt(1), Words: nat.WordsFor(bytesOf(n))}),
	}
}

func bytesOf(x *big.Int) int { return (x.BitLen() + 7) / 8 }

// MinBits returns the least length that the modulus's width allows.
func (f *Factor) MinBits() int { return 8*f.Modulus.Width - 7 }

// Shape returns that of raising so many residues.
func (f *Factor) Shape(count int) Shape {
	return Shape{
		Op: ModExpSecret, Count: count, ModBits: 8 * f.Modulus.Width, ExpBits: 8 * f.Exponent.Width,
		OneModulus: true, OneExponent: true, Square: f.Root.packed(),
	}
}

// Group returns the group that raises some residues in place.
func (f *Factor) Group(residues Column) *Group {
	job := &Job{Op: ModExpSecret, X: residues, Y: f.Exponent, M: f.Modulus, Root: f.Root, Out: residues, Systems: &f.Systems}
	return &Group{Shape: f.Shape(residues.Len()), Job: job, Items: SharedIndices(residues.Len()), MinModBits: f.MinBits()}
}

// Factors is those of one key. Either all are squares, or none is.
type Factors []*Factor

// Shape returns the exponentiations that so many private operations take.
func (fs Factors) Shape(count int) Shape {
	all := fs[0].Shape(count * len(fs))
	all.PerItem = len(fs)
	for _, f := range fs[1:] {
		own := f.Shape(count)
		all.ModBits = max(all.ModBits, own.ModBits)
		all.ExpBits = max(all.ExpBits, own.ExpBits)
	}
	return all
}

// Wipe overwrites the factors with zeros.
func (fs Factors) Wipe() {
	for _, f := range fs {
		clear(f.Modulus.Data)
		clear(f.Exponent.Data)
		clear(f.Root.Data)
		f.Reduce.Wipe()
		f.Systems.Wipe()
	}
}

// CRT is the secret half of a key, prepared for the Chinese remainder theorem.
type CRT struct {
	Factors Factors
	// Recombine takes a residue for each factor, all padded to the widest's
	// words, to the number below the modulus that has them.
	Recombine nat.LinearMap
}

// NewCRT prepares coprime factors of n, each with an exponent below it. It takes variable time.
func NewCRT(n *big.Int, factors, exponents []*big.Int) *CRT {
	c := &CRT{Recombine: recombination(n, factors)}
	for i, p := range factors {
		c.Factors = append(c.Factors, NewFactor(n, p, PackOne(exponents[i], bytesOf(p))))
	}
	return c
}

func recombination(n *big.Int, factors []*big.Int) nat.LinearMap {
	words := nat.WordsFor(bytesOf(slices.MaxFunc(factors, (*big.Int).Cmp)))
	var terms []nat.Term
	for _, p := range factors {
		// The weight is 1 modulo p, and 0 modulo the other factors.
		others := new(big.Int).Div(n, p)
		inverse := new(big.Int).ModInverse(others, p)
		weight := new(big.Int).Mul(others, inverse)
		defer nat.WipeInts(others, inverse, weight)
		terms = append(terms, nat.Term{Weight: weight, Words: words})
	}
	return nat.NewLinearMap(n, terms...)
}

// Wipe overwrites the key with zeros.
func (c *CRT) Wipe() {
	c.Factors.Wipe()
	c.Recombine.Wipe()
}
