package gpu

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/num/ecm"
)

// passesCurveTest runs a curve modulo a long multiple of a prime, which its stage 2 finds and its stage 1
// does not. A wrong word anywhere would spoil the results modulo that prime.
func passesCurveTest(k *curveKernel) (bool, error) {
	const (
		p, sigma = 1000003, 4000000305
		b1, b2   = 10, 80
		x        = 886552 // after stage 1, where the point's order is 73
	)
	plan, err := ecm.NewPlan(context.Background(), b1, b2)
	if err != nil {
		return false, err
	}
	prime := big.NewInt(p)
	n := new(big.Int).Lsh(big.NewInt(1), uint(k.Bits))
	n.Sub(n, seededNumber(k.Bits-64, 0)).Div(n, prime)
	n.Sub(n, big.NewInt(int64(1-n.Bit(0)))).Mul(n, prime)

	results := make([]ecm.Result, 1)
	job := &ecm.Job{Plan: plan, N: n, FirstSigma: sigma, Advance: func(int) {}}
	if err := runOn(k.Card, newCurveWork(k, job).into(results, 0, 1), []int{0}, card.Public); err != nil {
		return false, err
	}
	r := &results[0]
	residue := func(z *big.Int) int64 { return new(big.Int).Mod(z, prime).Int64() }
	return residue(&r.Z) != 0 && residue(&r.X) == x*residue(&r.Z)%p && residue(&r.Product) == 0 && r.Product.Sign() != 0, nil
}
