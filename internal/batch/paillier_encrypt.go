package batch

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// Ready returns when the first so many numbers of a column are there, which is filled while its job runs. It is safe for concurrent use.
type Ready func(ctx context.Context, count int) error

// NewPaillierEncryption prepares the map from numbers r of so many bytes to those that are r^p modulo p², and r^q modulo q².
// It takes variable time.
//
// The n-th powers modulo p² are the subgroup of order p - 1, and r^p is its member that is r modulo p.
// So a uniform r gives a uniform n-th power, as r^n does, with exponents and moduli of half the length.
func NewPaillierEncryption(p, q *big.Int, width int) *CRT {
	primes := []*big.Int{p, q}
	squares := []*big.Int{new(big.Int).Mul(p, p), new(big.Int).Mul(q, q)}
	defer nat.WipeInts(squares...)
	c := &CRT{Recombine: recombination(new(big.Int).Mul(squares[0], squares[1]), squares)}
	widest := new(big.Int).Lsh(big.NewInt(1), uint(8*width-1))
	for i, prime := range primes {
		factor := NewFactor(widest, squares[i], PackOne(prime, bytesOf(prime)))
		factor.Root = PackOne(prime, bytesOf(prime))
		c.Factors = append(c.Factors, factor)
	}
	return c
}
