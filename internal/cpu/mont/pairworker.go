package mont

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// rCube holds R³, which takes the x/R that enters to its Montgomery form.
// It takes the place of the result, until the ladder starts.
const rCube = result

// PairWorker is a [Worker] for exponentiations whose one modulus is the square of N.
// No branch or address depends on N, or on a base.
type PairWorker struct {
	ladder
	pairs

	memory []big.Word
	// These have the W bits of N, and twice as many.
	root, half              []big.Word
	number, product, square []big.Word
}

// RootBits returns the length of the root of a modulus.
func RootBits(modBits int) int { return (modBits + 1) / 2 }

// NewPairWorker is [NewWorker] for a Square group. The machine must be for [RootBits],
// and have the [PairRegisters] for the window.
func NewPairWorker(ctx context.Context, g *batch.Group, m PairMachine, window int) *PairWorker {
	size := batch.Words(RootBits(g.ModBits))
	w := &PairWorker{pairs: pairs{machine: m, count: Reg(Registers(window))}, memory: make([]big.Word, 8*size)}
	w.ladder = newLadder(ctx, g, &w.pairs, window)
	w.root = w.memory[:size]
	w.half = w.memory[size : 2*size]
	w.number = w.memory[2*size : 4*size]
	w.product = w.memory[4*size : 6*size]
	w.square = w.memory[6*size:]
	w.access.Root(w.root)
	nat.Sqr(w.square, w.root)

	w.number[size] = 1
	for lane := range m.Lanes() {
		m.SetModulus(lane, w.root)
		m.Load(one, lane, w.number[size:])
		m.Load(w.scratch(halfRadix), lane, w.number)
	}
	m.Prepare()

	// R³ enters as R².
	divisor := nat.NewDivisor(2 * size)
	defer divisor.Wipe()
	divisor.Set(w.square)
	divisor.PowerOfTwo(w.number, 3*m.RBits())
	for lane := range m.Lanes() {
		w.load(rSquare, lane)
	}
	w.enter(rSquare)
	return w
}

// Run computes and stores the items from lo up to hi. It reports false if it was cancelled.
func (w *PairWorker) Run(lo, hi int) bool {
	for ; lo < hi; lo += w.used {
		w.used = min(w.Lanes(), hi-lo)
		for lane := range w.used {
			w.access.X(w.number, lo+lane)
			w.load(operand, lane)
		}
		w.enter(operand)
		w.Sqr(rCube, rSquare)
		w.Mul(table+1, operand, rCube)
		if w.stopped() || !w.power(lo) {
			return false
		}
		// The last factor was 1, so z0 ≤ N and z1 ≤ N + 1.
		w.machine.Reduce(w.second(result))
		for lane := range w.used {
			w.store(result, lane)
			w.access.Store(lo+lane, w.number)
		}
	}
	return true
}

// load puts the halves of w.number in a lane of z, for enter.
func (w *PairWorker) load(z Reg, lane int) {
	w.machine.Load(z, lane, w.number[:len(w.root)])
	w.machine.Load(w.second(z), lane, w.number[len(w.root):])
}

// store sets w.number to x0 - x1·N modulo N², for x0 ≤ N and x1 < N.
func (w *PairWorker) store(x Reg, lane int) {
	w.machine.Store(w.half, w.second(x), lane)
	nat.Mul(w.product, w.half, w.root)
	clear(w.number)
	w.machine.Store(w.number[:len(w.root)], x, lane)
	negative := nat.SubMasked(w.number, w.number, w.product, ^big.Word(0))
	nat.AddMul(w.number, w.square, negative)
	// x0 = N is below N² unless N is 1.
	below := nat.SubMasked(w.product, w.number, w.square, ^big.Word(0))
	nat.Assign(w.number, w.product, below-1)
}

// Wipe zeroes all the memory that has held a secret. The worker is of no use after it.
func (w *PairWorker) Wipe() {
	w.machine.Wipe()
	w.wipeExponents()
	clear(w.memory)
}
