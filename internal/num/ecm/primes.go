package ecm

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/primes"
	"github.com/montgpu/montgpu/internal/parallel"
)

// segment is about how many numbers are sieved at a time.
const segment = 1 << 20

// PrimePowers returns the part of lcm(1..bound) that is made of the primes from lo up to, but not including, hi.
func PrimePowers(lo, hi, bound int64) *big.Int {
	var powers []*big.Int
	for _, p := range primes.Between(lo, min(hi, bound+1)) {
		power := p
		for power <= bound/p {
			power *= p
		}
		powers = append(powers, big.NewInt(power))
	}
	return product(powers)
}

func product(factors []*big.Int) *big.Int {
	switch half := len(factors) / 2; len(factors) {
	case 0:
		return big.NewInt(1)
	case 1:
		return factors[0]
	default:
		return new(big.Int).Mul(product(factors[:half]), product(factors[half:]))
	}
}

// leastCommonMultiple returns lcm(1..bound).
func leastCommonMultiple(ctx context.Context, bound int64) (*big.Int, error) {
	parts := make([]*big.Int, bound/segment+1)
	err := parallel.Each(ctx, len(parts), 1, func(i int) { parts[i] = PrimePowers(int64(i)*segment, int64(i+1)*segment, bound) })
	for err == nil && len(parts) > 1 {
		merged := make([]*big.Int, (len(parts)+1)/2)
		err = parallel.Each(ctx, len(merged), 1, func(i int) { merged[i] = product(parts[2*i : min(2*i+2, len(parts))]) })
		parts = merged
	}
	return parts[0], err
}
