package rns

import (
	"math/big"
	"math/bits"
	"sync"
)

// The primes come from the top of [primeCeiling - primeRange, primeCeiling).
// kernels/tensor.cu needs 4p + 2^18 ≤ 2^32. The range holds over 25,000 primes,
// enough for the 140 disjoint bases that the worst 4096-bit modulus could use up.
const (
	primeCeiling = 1<<30 - 1<<16
	primeRange   = 1 << 19
)

// prime is a modulus below 2^30, with arithmetic on numbers below 2^32.
type prime uint64

// candidates lists the primes, largest first.
var candidates = sync.OnceValue(func() []prime {
	const floor = primeCeiling - primeRange
	composite := make([]bool, primeRange)
	for d := 3; d*d < primeCeiling; d += 2 {
		for i := (d - floor%d) % d; i < primeRange; i += d {
			composite[i] = true
		}
	}
	var primes []prime
	for i := primeRange - 1; i > 0; i -= 2 {
		if !composite[i] {
			primes = append(primes, prime(floor+i))
		}
	}
	return primes
})

func (p prime) mul(factors ...uint64) uint64 {
	product := uint64(1)
	for _, f := range factors {
		product = product * f % uint64(p)
	}
	return product
}

func (p prime) pow(x, e uint64) uint64 {
	power := uint64(1)
	for ; e > 0; e, x = e/2, p.mul(x, x) {
		if e%2 == 1 {
			power = p.mul(power, x)
		}
	}
	return power
}

func (p prime) inverse(x uint64) uint64 { return p.pow(x, uint64(p)-2) }
func (p prime) negate(x uint64) uint64  { return p.mul(x, uint64(p)-1) }

// word returns 2^32 mod p.
func (p prime) word() uint64 { return 1 << 32 % uint64(p) }

// negatedInverse returns -1/p mod 2^32.
func (p prime) negatedInverse() uint32 {
	inverse := uint32(p)
	for range 4 {
		inverse *= 2 - uint32(p)*inverse
	}
	return -inverse
}

// of returns n mod p.
func (p prime) of(n *big.Int) uint64 {
	var rest uint
	for words, i := n.Bits(), len(n.Bits())-1; i >= 0; i-- {
		_, rest = bits.Div(rest, uint(words[i]), uint(p))
	}
	return uint64(rest)
}

// base is a set of primes with its product M.
type base struct {
	primes    []prime
	product   *big.Int
	cofactors []*big.Int // M/p
	inverses  []uint64   // p/M mod p
}

func newBase(primes []prime) base {
	b := base{primes: primes, product: big.NewInt(1)}
	for _, p := range primes {
		b.product.Mul(b.product, big.NewInt(int64(p)))
	}
	for _, p := range primes {
		cofactor := new(big.Int).Quo(b.product, big.NewInt(int64(p)))
		b.cofactors, b.inverses = append(b.cofactors, cofactor), append(b.inverses, p.inverse(p.of(cofactor)))
	}
	return b
}

// cofactorsMod returns scale·M/p mod q for every p: the product of the primes
// before p, times that of those after it.
func (b base) cofactorsMod(q prime, scale uint64) []uint64 {
	residues := make([]uint64, len(b.primes))
	for i, p := range b.primes {
		residues[i], scale = scale, q.mul(scale, uint64(p))
	}
	after := uint64(1)
	for i := len(b.primes) - 1; i >= 0; i-- {
		residues[i], after = q.mul(residues[i], after), q.mul(after, uint64(b.primes[i]))
	}
	return residues
}
