package batch

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// Paillier is the secret half of a Paillier key with g = n + 1. For each prime p, a ciphertext c
// has the plaintext L(c^(p-1) mod p²)·h modulo p, where L(u) = (u - 1)/p and h = -p/n mod p.
type Paillier struct {
	// CRT has the factors p², with the exponents p - 1. It recombines the values of L, by weights that include h.
	CRT
	// Quotients has each prime's L. They are equally long.
	Quotients [2]nat.Quotient
}

// NewPaillier prepares two distinct odd primes. It takes variable time.
func NewPaillier(p, q *big.Int) *Paillier {
	k := new(Paillier)
	n, one := new(big.Int).Mul(p, q), big.NewInt(1)
	nSquare := new(big.Int).Mul(n, n)
	words := nat.WordsFor(max(bytesOf(p), bytesOf(q)))
	var terms []nat.Term
	for i, pair := range [2][2]*big.Int{{p, q}, {q, p}} {
		prime, other := pair[0], pair[1]
		square := new(big.Int).Mul(prime, prime)
		order := new(big.Int).Sub(prime, one)
		factor := NewFactor(nSquare, square, Pack(bytesOf(prime), order))
		factor.Root = Pack(bytesOf(prime), prime)
		k.Factors = append(k.Factors, factor)
		k.Quotients[i] = nat.NewQuotient(prime, words)

		// The weight is h modulo this prime, and 0 modulo the other: other·(-1/other²).
		inverse := new(big.Int).ModInverse(other, prime)
		squared := new(big.Int).Mul(inverse, inverse)
		negated := new(big.Int).Mul(squared, order)
		weight := new(big.Int).Mul(negated, other)
		defer nat.WipeInts(square, order, inverse, squared, negated, weight)
		terms = append(terms, nat.Term{Weight: weight, Words: words})
	}
	k.Recombine = nat.NewLinearMap(n, terms...)
	return k
}

// Wipe overwrites the key with zeros.
func (k *Paillier) Wipe() {
	k.CRT.Wipe()
	for _, q := range k.Quotients {
		clear(q)
	}
}
