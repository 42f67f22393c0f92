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
	program, err := ecm.NewProgram(context.Background(), b1, b2)
	if err != nil {
		return false, err
	}
	prime := big.NewInt(p)
	n := new(big.Int).Lsh(big.NewInt(1), uint(k.Bits))
	n.Sub(n, seededNumber(k.Bits-64, 0)).Div(n, prime)
	n.Sub(n, big.NewInt(int64(1-n.Bit(0)))).Mul(n, prime)

	queue := program.Queues([]*ecm.Search{{N: n, FirstSigma: sigma, Count: 1}})[0]
	leg := queue.Next(ecm.Wave{Curves: 1, Unit: 1, Rounds: program.Rounds()})
	if err := runOn(k.Card, curveWork{k, leg, 1}, []int{0}, card.Public); err != nil {
		return false, err
	}
	numbers := &leg.Curves[0].Numbers
	residue := func(slot ecm.Slot) int64 { return new(big.Int).Mod(&numbers[slot], prime).Int64() }
	passedStage1 := residue(ecm.Z) != 0 && residue(ecm.X) == x*residue(ecm.Z)%p
	passedStage2 := residue(ecm.Product) == 0 && numbers[ecm.Product].Sign() != 0
	return passedStage1 && passedStage2, nil
}
