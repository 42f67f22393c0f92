package cpu

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/ifma"
	"github.com/montgpu/montgpu/internal/cpu/mont"
)

// A worker runs ranges of a group's items on one goroutine.
type worker interface {
	// Run reports false if it was cancelled.
	Run(lo, hi int) bool
	Wipe()
}

// A kernel is one way to run items. Its costs are nanoseconds on the reference
// processor, an AMD Zen 4 core. They are fitted to what BenchmarkPlan and
// package ifma's BenchmarkMachine measure.
type kernel struct {
	name      string
	strategy  batch.Strategy
	lanes     int
	newWorker func(g *batch.Group, cancelled <-chan struct{}) worker
	// cost returns the time to start a worker, and that of a pass with an item in each lane.
	cost func(batch.Shape) (start, pass float64)
	// slowness returns this processor's time as a multiple of the reference's.
	slowness func() float64
}

var (
	mathBig = &kernel{"math/big", batch.Coarse, 1, newBigWorker, bigCost, bigSlowness}

	portableMont = montKernel("portable Montgomery", batch.Coarse, mont.NewWords, 1, func(modBits int) machineCosts {
		n := float64(batch.Words(modBits))
		return machineCosts{mont.Costs{Mul: 1.05*n*n + 7*n + 15, Sqr: 0.8*n*n + 10*n + 15, Entry: 0.6*n + 3}, int(n) * bits.UintSize, 0}
	})
	ifmaCoarse = montKernel("AVX-512 IFMA coarse", batch.Coarse, ifma.NewCoarse, 8, func(modBits int) machineCosts {
		limbs := ifma.CoarseLimbs(modBits)
		n := float64(limbs)
		return machineCosts{mont.Costs{Mul: 1.19*n*n + 8, Sqr: 0.89*n*n + 0.6*n + 10, Entry: 0.6 * n}, 52 * limbs, 0}
	})
	ifmaFine = montKernel("AVX-512 IFMA fine", batch.Fine, ifma.NewFine, 1, func(modBits int) machineCosts {
		limbs := ifma.FineLimbs(modBits)
		n := float64(limbs)
		mul := 0.16*n*n + 3*n + 30
		return machineCosts{mont.Costs{Mul: mul, Sqr: 0.118*n*n + 3*n + 35, Entry: 0.08*n + 1}, 52 * limbs, mul + 300}
	})
)

// machineCosts describes a [mont.Machine] of one size.
type machineCosts struct {
	mont.Costs
	rBits   int
	prepare float64
}

func (c machineCosts) forShape(s batch.Shape, lanes int) (start, pass float64) {
	window, arithmetic := mont.Schedule(s, lanes, c.Costs)
	words, used, secret := float64(batch.Words(s.ModBits)), float64(min(lanes, s.Count)), s.Op == batch.ModExpSecret
	allocation, conversion := 700+2*words*float64(mont.Registers(window)*lanes), used*(50+7*words)

	seedBits, squarings := mont.Seed(c.rBits, secret)
	quotientWords := float64(batch.Words(c.rBits+seedBits)) - words + 1
	division := 60 + quotientWords*(0.6*words+22)
	if secret {
		division = 200 + (quotientWords+8)*(3*words+10)
	}
	moduli := used*(division+4*words) + c.prepare + float64(squarings)*c.Sqr

	if s.OneModulus {
		return allocation + moduli, arithmetic + conversion
	}
	return allocation, moduli + arithmetic + conversion
}

func montKernel(name string, strategy batch.Strategy, newMachine func(modBits, registers int) mont.Machine, lanes int, costs func(modBits int) machineCosts) *kernel {
	k := &kernel{name: name, strategy: strategy, lanes: lanes}
	k.newWorker = func(g *batch.Group, cancelled <-chan struct{}) worker {
		window, _ := mont.Schedule(g.Shape, lanes, costs(g.ModBits).Costs)
		return mont.NewWorker(g, newMachine(g.ModBits, mont.Registers(window)), window, cancelled)
	}
	k.cost = func(s batch.Shape) (start, pass float64) { return costs(s.ModBits).forShape(s, lanes) }
	k.slowness = gauge(func() float64 {
		// A machine's time does not depend on its numbers, so zeros will do.
		const modBits, products = 1024, 16
		m := newMachine(modBits, 1)
		return fastest(func() {
			for range products {
				m.Sqr(0, 0)
			}
		}) / (products * costs(modBits).Sqr)
	})
	return k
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

var bigSlowness = gauge(func() float64 {
	const modBits, products = 2048, 4
	m := new(big.Int).Exp(big.NewInt(3), big.NewInt(1292), nil) // 2048 bits with no pattern
	x, w := new(big.Int).Rsh(m, 1), new(bigWorker)
	return fastest(func() {
		for range products {
			w.mod(&w.z, w.product.Mul(x, m), m)
		}
	}) / (products * bigMulModTime(modBits))
})
