package main

import (
	"context"
	"crypto/rand"
	"math/big"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

const (
	// paillierDistinct is how many ciphertexts are made as input. A longer array repeats them, which saves no work.
	paillierDistinct = 31
	// paillierUnit is what the values are multiples of, so that integers can check their sums.
	paillierUnit = 1.0 / 16
	// paillierScale is the bits after a mantissa's point.
	paillierScale = -4 * paillier.DefaultExponent
)

// paillierKey is a fresh key as a library uses it, with the ciphertexts of some values.
type paillierKey struct {
	n, square *big.Int
	halves    [2]paillierHalf
	inputs    []*big.Int
}

// paillierHalf belongs to one prime. The plaintext is the sum of L(c^order mod square)·weight over both.
type paillierHalf struct{ prime, square, order, weight *big.Int }

// paillierUnits returns input i as a multiple of paillierUnit.
func paillierUnits(i int) int64 { return int64(i%paillierDistinct - paillierDistinct/2) }

func newPaillierKey(ctx context.Context, engine *montgomery.Engine, bits int) (*paillierKey, error) {
	private, err := paillier.GenerateKey(ctx, engine, nil, bits)
	if err != nil {
		return nil, err
	}
	p, q, err := private.Primes()
	if err != nil {
		return nil, err
	}
	half := func(prime, other *big.Int) paillierHalf {
		weight := new(big.Int).Exp(other, big.NewInt(-2), prime)
		weight.Mul(weight, other).Neg(weight)
		return paillierHalf{prime, new(big.Int).Mul(prime, prime), new(big.Int).Sub(prime, big.NewInt(1)), weight}
	}
	k := &paillierKey{n: private.Public().N(), halves: [2]paillierHalf{half(p, q), half(q, p)}}
	k.square = new(big.Int).Mul(k.n, k.n)
	k.inputs, err = mapOnAllCores(ctx, paillierDistinct, func(i int) *big.Int {
		return k.encrypt(bigref.Best(), paillierUnit*float64(paillierUnits(i)))
	})
	return k, err
}

func (k *paillierKey) encrypt(library bigref.Oracle, value float64) *big.Int {
	c, _ := new(big.Float).SetMantExp(big.NewFloat(value), paillierScale).Int(nil)
	c.Mul(c, k.n).Add(c, big.NewInt(1))
	r, _ := rand.Int(rand.Reader, k.n)
	return library.ModMul(c, library.ModExp(r, k.n, k.square), k.square)
}

func (k *paillierKey) decrypt(library bigref.Oracle, c *big.Int) float64 {
	m := new(big.Int)
	for _, h := range k.halves {
		u := library.ModExp(c, h.order, h.square)
		m.Add(m, library.ModMul(u.Div(u, h.prime), h.weight, k.n))
	}
	if m.Mod(m, k.n).Cmp(new(big.Int).Rsh(k.n, 1)) > 0 {
		m.Sub(m, k.n)
	}
	value, _ := new(big.Float).SetMantExp(new(big.Float).SetInt(m), -paillierScale).Float64()
	return value
}
