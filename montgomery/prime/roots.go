package prime

import (
	"math"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/primes"
)

// squareRoot returns that of a square, and otherwise nil.
func squareRoot(n *big.Int) *big.Int {
	root := new(big.Int).Sqrt(n)
	if new(big.Int).Mul(root, root).Cmp(n) != 0 {
		return nil
	}
	return root
}

// perfectRoot returns a number of which an odd n is a prime power, or nil if there is none.
func perfectRoot(n *big.Int) *big.Int {
	if root := squareRoot(n); root != nil {
		return root
	}
	for _, k := range primes.Between(3, int64(n.BitLen())+1) {
		root := floorRoot(n, k)
		if new(big.Int).Exp(root, big.NewInt(k), nil).Cmp(n) == 0 {
			return root
		}
	}
	return nil
}

// floorRoot returns the k-th root of n, rounded down. Newton's steps come down to it from an estimate just above.
func floorRoot(n *big.Int, k int64) *big.Int {
	mantissa := new(big.Float)
	exponent := new(big.Float).SetInt(n).MantExp(mantissa)
	leading, _ := mantissa.Float64()
	whole, fraction := math.Modf((float64(exponent) + math.Log2(leading)) / float64(k))
	estimate := big.NewFloat(math.Exp2(fraction) * (1 + 1e-9))
	root, _ := estimate.SetMantExp(estimate, int(whole)).Int(nil)

	less := big.NewInt(k - 1)
	for {
		next := new(big.Int).Exp(root, less, nil)
		next.Quo(n, next)
		next.Add(next, new(big.Int).Mul(root, less))
		next.Quo(next, big.NewInt(k))
		if next.Cmp(root) >= 0 {
			return root
		}
		root = next
	}
}
