package cpu

import (
	"context"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/cpu/simd"
)

// A worker runs ranges of a group's items on one goroutine.
type worker interface {
	// Run reports false if it was cancelled.
	Run(lo, hi int) bool
	Wipe()
}

// An algorithm is one way to run items. Users know it as a kernel.
type algorithm struct {
	name      string
	strategy  batch.Strategy
	lanes     int
	newWorker func(ctx context.Context, g *batch.Group) worker
	// cost returns the time to start a worker, and that of a pass with an item in each lane,
	// in nanoseconds on the reference processor.
	cost func(batch.Shape) (start, pass float64)
	// leastGrain, if not nil, returns how many passes gain by running together.
	leastGrain func(batch.Shape) int
	speed
	// Those that run on a machine have these too.
	newMachine   func(modBits, registers int) mont.Machine
	machineCosts func(modBits int) machineCosts
}

var (
	mathBig      = &algorithm{name: "math/big", strategy: batch.Coarse, lanes: 1, newWorker: newBigWorker, cost: bigCost, speed: bigSpeed}
	longDivision = &algorithm{name: "long division", strategy: batch.Coarse, lanes: 1, newWorker: newDivisionWorker, cost: divisionCost, speed: portableMont.speed}
	portableMont = onMachine(algorithm{name: "portable Montgomery", strategy: batch.Coarse, lanes: 1}, mont.NewWords, wordsCosts)

	ifmaAlgorithms = newVectorAlgorithms(simd.IFMA, &ifmaCoarseFit, &ifmaFineFit)
	avx2Algorithms = newVectorAlgorithms(simd.AVX2, &avx2CoarseFit, &avx2FineFit)
)

// onMachine completes an algorithm with what follows from its machine.
func onMachine(a algorithm, newMachine func(modBits, registers int) mont.Machine, costs func(modBits int) machineCosts) *algorithm {
	a.newMachine, a.machineCosts = newMachine, costs
	a.newWorker = func(ctx context.Context, g *batch.Group) worker {
		window, _ := mont.Schedule(g.Shape, a.lanes, costs(g.ModBits).Costs)
		return mont.NewWorker(ctx, g, newMachine(g.ModBits, mont.Registers(window)), window)
	}
	a.cost = func(s batch.Shape) (start, pass float64) { return costs(s.ModBits).forShape(s, a.lanes) }
	// A machine's time does not depend on its numbers, so zeros will do.
	const modBits, products = 1024, 16
	a.speed = speedOf(products*costs(modBits).Sqr, func() func() {
		m := newMachine(modBits, 1)
		return func() {
			for range products {
				m.Sqr(0, 0)
			}
		}
	})
	return &a
}

// vectorAlgorithms are those of one instruction set. That on pairs is coarse too, for exponentiations modulo a square.
type vectorAlgorithms struct {
	set                 *simd.InstructionSet
	coarse, pairs, fine *algorithm
}

func newVectorAlgorithms(set *simd.InstructionSet, coarseFit, fineFit *machineFit) *vectorAlgorithms {
	coarse := onMachine(
		algorithm{name: set.Name + " coarse", strategy: batch.Coarse, lanes: set.Lanes},
		set.NewCoarse,
		func(modBits int) machineCosts { return coarseFit.at(set.Coarse(modBits)) })

	pairs := *coarse
	pairs.name = set.Name + " pairs"
	pairCosts := func(modBits int) machineCosts { return coarseFit.at(set.Pairs(mont.RootBits(modBits))).ofPairs() }
	pairs.cost = func(s batch.Shape) (start, pass float64) { return pairCosts(s.ModBits).forShape(s, set.Lanes) }
	pairs.newWorker = func(ctx context.Context, g *batch.Group) worker {
		window, _ := mont.Schedule(g.Shape, set.Lanes, pairCosts(g.ModBits).Costs)
		m := set.NewPairs(mont.RootBits(g.ModBits), mont.PairRegisters(window))
		return mont.NewPairWorker(ctx, g, m, window)
	}

	fine := onMachine(
		algorithm{name: set.Name + " fine", strategy: batch.Fine, lanes: 1},
		set.NewFine,
		func(modBits int) machineCosts { return fineFit.at(set.Fine(modBits)).ofFine() })
	return &vectorAlgorithms{set: set, coarse: coarse, pairs: &pairs, fine: fine}
}

// coarseOffer returns the best offer that has an item in each lane.
func (v *vectorAlgorithms) coarseOffer(s batch.Shape) offer {
	if s.Square && s.Op != batch.ModMul {
		return faster(v.coarse.offer(s), v.pairs.offer(s))
	}
	return v.coarse.offer(s)
}
