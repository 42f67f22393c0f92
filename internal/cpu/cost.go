package cpu

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/cpu/simd"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// machineCosts describes a [mont.Machine] of one size. Costs are nanoseconds on the
// reference processor, an AMD Zen 4 core. They are fitted to what BenchmarkPlan and BenchmarkMachine
// measure: those of words and AVX2 on Zen 3, scaled by math/big's time there.
type machineCosts struct {
	mont.Costs
	rBits int
	// convert is the time to take an item into a lane and out, and prepare that of Prepare.
	convert, prepare float64
}

func wordsCosts(modBits int) machineCosts {
	words := nat.Padded(batch.Words(modBits))
	n := float64(words)
	costs := mont.Costs{Mul: 0.85*n*n + 2*n + 18, Sqr: 0.64*n*n + 4*n + 15, Entry: 0.4*n + 1}
	return machineCosts{Costs: costs, rBits: words * bits.UintSize, convert: 5 * n}
}

func ifmaCosts(l simd.Layout) machineCosts {
	n := float64(l.Limbs)
	costs := mont.Costs{Mul: 1.19*n*n + 8, Sqr: 0.89*n*n + 0.6*n + 10, Entry: 0.6 * n}
	return machineCosts{Costs: costs, rBits: l.RBits(), convert: 5.6 * n}
}

func avx2Costs(l simd.Layout) machineCosts {
	n := float64(l.Limbs)
	costs := mont.Costs{Mul: 0.33*n*n + 2*n + 20, Sqr: 0.245*n*n + 2*n + 20, Entry: 0.33 * n}
	return machineCosts{Costs: costs, rBits: l.RBits(), convert: 4.5 * n}
}

func fineCosts(modBits int) machineCosts {
	l := simd.Fine(modBits)
	n := float64(l.Limbs)
	costs := mont.Costs{Mul: 0.16*n*n + 3*n + 30, Sqr: 0.118*n*n + 3*n + 35, Entry: 0.08*n + 1}
	return machineCosts{Costs: costs, rBits: l.RBits(), convert: 5.6 * n, prepare: costs.Mul + 300}
}

// ofPairs returns the costs modulo the square of the machine's modulus.
func (c machineCosts) ofPairs() machineCosts {
	return machineCosts{
		Costs:   mont.Costs{Mul: 2.5 * c.Mul, Sqr: c.Sqr + c.Mul, Entry: 2 * c.Entry},
		rBits:   2 * c.rBits,
		convert: 2*c.convert + 2*c.Mul,
		prepare: 8 * c.Mul,
	}
}

// forShape returns the time to start a worker, and that of a pass with an item in each lane.
func (c machineCosts) forShape(s batch.Shape, lanes int) (start, pass float64) {
	window, arithmetic := mont.Schedule(s, lanes, c.Costs)
	words := float64(batch.Words(s.ModBits))
	used := float64(min(lanes, s.Count))
	allocation := 700 + float64(mont.Registers(window)*lanes*c.rBits)/32
	conversion := used * (50 + c.convert)

	seedBits, squarings := mont.Seed(c.rBits, s.SecretModulus())
	quotientWords := float64(batch.Words(c.rBits+seedBits)) - words + 1
	division := 60 + quotientWords*(0.6*words+22)
	if s.SecretModulus() {
		division = 200 + (quotientWords+8)*(3*words+10)
	}
	moduli := used*(division+4*words) + c.prepare + float64(squarings)*c.Sqr

	if s.OneModulus {
		return allocation + moduli, arithmetic + conversion
	}
	return allocation, moduli + arithmetic + conversion
}

// divisionCost takes half of an exponent's bits to be set.
func divisionCost(s batch.Shape) (start, pass float64) {
	n := float64(nat.Padded(batch.Words(s.ModBits)))
	product := 1.08*n*n + 22*n + 20
	if s.Op == batch.ModMul {
		return 300, 20 + product
	}
	squarings, products := float64(max(s.ExpBits-1, 0)), float64(s.ExpBits)/2
	return 300, 50 + (0.88*squarings+products)*product
}

func bigCost(s batch.Shape) (start, pass float64) {
	switch {
	case s.Op == batch.ModMul:
		return 300, 50 + bigMulModTime(s.ModBits)
	case stepsSuit(s.ModBits, s.ExpBits):
		return 300, 0.85 * float64(s.ExpBits+2) * bigMulModTime(s.ModBits)
	}
	return 300, bigExpTime(s.ModBits, s.ExpBits)
}

func bigMulModTime(modBits int) float64 {
	n := float64(batch.Words(modBits))
	return 10 + 32*n + 1.2*n*n*min(1, math.Sqrt(math.Sqrt(64/n)))
}

// bigExpTime follows big.Int.Exp, which divides after each bit of a one-word
// exponent, and otherwise takes five Montgomery products for four bits.
func bigExpTime(modBits, expBits int) float64 {
	if expBits <= bits.UintSize {
		return 100 + 1.2*float64(expBits)*bigMulModTime(modBits)
	}
	n := float64(batch.Words(modBits))
	return 1000 + (1.25*float64(batch.Words(expBits)*bits.UintSize)+20)*(1.04*n*n+6*n+20)
}

var bigSpeed = speedOf(bigMulModTime(2048), func() func() {
	m := new(big.Int).Exp(big.NewInt(3), big.NewInt(1292), nil) // 2048 bits with no pattern
	x, w := new(big.Int).Rsh(m, 1), new(bigWorker)
	return func() { w.mod(&w.z, w.product.Mul(x, m), m) }
})
