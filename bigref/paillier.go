package bigref

import "math/big"

// Paillier is a private key of Paillier's scheme with g = n + 1, which computes
// one item at a time by an oracle. It is safe for concurrent use.
type Paillier struct {
	// N is P·Q, and Square is N².
	P, Q, N, Square *big.Int

	oracle Oracle
	halves [2]paillierHalf
}

// paillierHalf belongs to one prime. With L(u) = ⌊u/prime⌋, the plaintext of c is
// the sum over both halves of L(c^order mod square)·weight, modulo N.
type paillierHalf struct{ prime, square, order, weight *big.Int }

// Paillier returns the key of two different odd primes.
func (o Oracle) Paillier(p, q *big.Int) Paillier {
	// L gives -m·other mod prime, so the weight is -1/other mod prime, and 0 mod other.
	half := func(prime, other *big.Int) paillierHalf {
		weight := o.ModExp(other, big.NewInt(-2), prime)
		weight.Mul(weight, other).Neg(weight)
		return paillierHalf{prime, new(big.Int).Mul(prime, prime), new(big.Int).Sub(prime, big.NewInt(1)), weight}
	}
	n := new(big.Int).Mul(p, q)
	return Paillier{P: p, Q: q, N: n, Square: new(big.Int).Mul(n, n), oracle: o, halves: [2]paillierHalf{half(p, q), half(q, p)}}
}

// Encrypt returns (1 + m·N)·r^N mod N², for an m of either sign. A nil r counts as 1.
func (k Paillier) Encrypt(m, r *big.Int) *big.Int {
	c := new(big.Int).Mul(m, k.N)
	c.Add(c, big.NewInt(1))
	if r == nil {
		return c.Mod(c, k.Square)
	}
	return k.oracle.ModMul(c, k.oracle.ModExp(r, k.N, k.Square), k.Square)
}

// Decrypt returns the plaintext between -N/2 and N/2, by the Chinese remainder theorem.
func (k Paillier) Decrypt(c *big.Int) *big.Int {
	m := new(big.Int)
	for _, h := range k.halves {
		u := k.oracle.ModExp(c, h.order, h.square)
		m.Add(m, k.oracle.ModMul(u.Div(u, h.prime), h.weight, k.N))
	}
	m.Mod(m, k.N)
	if m.Cmp(new(big.Int).Rsh(k.N, 1)) > 0 {
		m.Sub(m, k.N)
	}
	return m
}
