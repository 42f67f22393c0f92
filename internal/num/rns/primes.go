package rns

import (
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/num/primes"
)

// Base A takes its primes from just below 2^30, and base B from just below ceilingOfB, since kernels/tensor/product.cuh
// needs 4p + 2^18 ≤ 2^32 there. Each range holds 3,000, and a base with those that divide its modulus takes under 600.
const (
	primeRange = 1 << 16
	ceilingOfB = 1<<30 - primeRange
)

// Narrow residues have the primes below these, as kernels/tensor/narrow/product.cuh says. Each range holds over 250.
const (
	narrowRange      = 4000
	narrowCeilingOfA = 3_400_000
	narrowCeilingOfB = narrowCeilingOfA - narrowRange
)

var (
	narrowCandidatesA = sync.OnceValue(func() []prime { return primesBetween(narrowCeilingOfB, narrowCeilingOfA) })
	narrowCandidatesB = sync.OnceValue(func() []prime { return primesBetween(narrowCeilingOfB-narrowRange, narrowCeilingOfB) })

	candidatesA = sync.OnceValue(func() []prime { return primesBetween(ceilingOfB, 1<<30) })
	candidatesB = sync.OnceValue(func() []prime { return primesBetween(ceilingOfB-primeRange, ceilingOfB) })
)

// primesBetween lists the primes between two numbers, largest first.
func primesBetween(floor, ceiling int64) (found []prime) {
	for _, p := range slices.Backward(primes.Between(floor, ceiling)) {
		found = append(found, newPrime(uint64(p)))
	}
	return found
}

// coprimes fills `chosen`, which starts as zeros, with the first primes of a list that do not divide n.
// It tries as many as could be needed, so that no branch or address tells which are left out.
func coprimes(chosen, list []prime, n []big.Word) {
	var next big.Word
	mostFactors := len(n) * bits.UintSize / (bits.Len64(list[0].value) - 1)
	for _, p := range list[:len(chosen)+mostFactors] {
		good := ^nat.ZeroMask(big.Word(p.of(n)))
		for i := range chosen {
			mask := -uint64(good & nat.ZeroMask(next^big.Word(i)) & 1)
			chosen[i].value |= p.value & mask
			chosen[i].reciprocal |= p.reciprocal & mask
		}
		next += good & 1
	}
}

func (s Size) candidates() (a, b []prime) {
	if s.Narrow {
		return narrowCandidatesA(), narrowCandidatesB()
	}
	return candidatesA(), candidatesB()
}

// choosePrimes returns K primes for base A and then K for base B, none of which divides n.
func choosePrimes(size Size, n []big.Word) []prime {
	primes := make([]prime, 2*size.K)
	a, b := size.candidates()
	coprimes(primes[:size.K], a, n)
	coprimes(primes[size.K:], b, n)
	return primes
}

// base is k primes with their product M. Its numbers have 32k bits.
type base struct {
	primes    []prime
	product   []big.Word
	cofactors [][]big.Word // M/p
	inverses  []uint64     // p/M mod p
}

func newBase(primes []prime) base {
	k := len(primes)
	b := base{primes, make([]big.Word, 32*k/bits.UintSize), make([][]big.Word, k), make([]uint64, k)}
	b.product[0] = 1
	for _, p := range primes {
		p.multiply(b.product)
	}
	for i, p := range primes {
		b.cofactors[i] = make([]big.Word, len(b.product))
		p.divide(b.cofactors[i], b.product)
		b.inverses[i] = p.inverse(p.of(b.cofactors[i]))
	}
	return b
}

func (b base) wipe() {
	for _, cofactor := range b.cofactors {
		clear(cofactor)
	}
	clear(b.product)
	clear(b.inverses)
}

// cofactorsMod sets residues to scale·M/p mod q for every p: the product of the
// primes before p, times that of those after it.
func (b base) cofactorsMod(residues []uint64, q prime, scale uint64) {
	for i, p := range b.primes {
		residues[i], scale = scale, q.mul(scale, p.value)
	}
	after := uint64(1)
	for i := len(b.primes) - 1; i >= 0; i-- {
		residues[i], after = q.mul(residues[i], after), q.mul(after, b.primes[i].value)
	}
}
