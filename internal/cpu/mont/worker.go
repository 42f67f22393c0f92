package mont

import (
	"context"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

const (
	// A seed of fewer bits than this saves less in division than it costs in squaring.
	minSeedBits = 128
	// A public modulus takes fewer squarings, since math/big divides several times as fast as a [nat.Divisor].
	maxPublicSquarings = 3
)

// Worker runs items of a group of odd moduli on one machine, with no allocation
// per item. It belongs to one goroutine.
type Worker struct {
	ladder
	machine Machine
	// ready counts the lanes that have a modulus.
	ready   int
	number  []big.Word
	divisor nat.Divisor

	power2, modulus, quotient, rest big.Int
}

// NewWorker returns a worker that gives up once ctx is done. The machine
// must have the [Registers] for the window. For ModMul it must have R ≥ 4·2^W.
func NewWorker(ctx context.Context, g *batch.Group, m Machine, window int) *Worker {
	size := batch.Words(g.ModBits)
	w := &Worker{ladder: newLadder(ctx, g, m, window), machine: m, number: make([]big.Word, size)}
	if g.SecretModulus() {
		w.divisor = nat.NewDivisor(size)
	}
	w.number[0] = 1
	for lane := range m.Lanes() {
		m.Load(one, lane, w.number)
	}
	return w
}

// Run computes and stores the items from lo up to hi. It reports false if it was cancelled.
func (w *Worker) Run(lo, hi int) bool {
	m := w.machine
	for ; lo < hi; lo += w.used {
		if w.stopped() {
			return false
		}
		w.used = min(m.Lanes(), hi-lo)
		w.load(lo)
		if w.group.Op == batch.ModMul {
			// rSquare < 2N and both factors are below R/4, so both products are below 2N.
			m.Mul(operand, operand, rSquare)
			m.Mul(result, result, operand)
		} else {
			m.Mul(table+1, rSquare, operand)
			if !w.power(lo) {
				return false
			}
		}
		m.Reduce(result)
		for lane := range w.used {
			m.Store(w.number, result, lane)
			w.access.Store(lo+lane, w.number)
		}
	}
	return true
}

// Wipe zeroes all the memory that has held a secret. The worker is of no use after it.
func (w *Worker) Wipe() {
	w.machine.Wipe()
	w.wipeExponents()
	clear(w.number)
	w.divisor.Wipe()
}

// load reads an item into each used lane. The other lanes compute on what they
// hold, and nothing reads their results.
func (w *Worker) load(first int) {
	m := w.machine
	newModuli := !w.group.OneModulus || w.ready < w.used
	seedBits, squarings := Seed(m.RBits(), w.group.SecretModulus())
	for lane := range w.used {
		k := first + lane
		if newModuli {
			w.access.M(w.number, k)
			m.SetModulus(lane, w.number)
			m.Load(rSquare, lane, w.powerOfTwo(m.RBits()+seedBits))
		}
		w.access.X(w.number, k)
		m.Load(operand, lane, w.number)
		if w.group.Op == batch.ModMul {
			w.access.Y(w.number, k)
			m.Load(result, lane, w.number)
		}
	}
	if newModuli {
		m.Prepare()
		for range squarings {
			m.Sqr(rSquare, rSquare)
		}
		w.ready = w.used
	}
}

// Seed returns how R² is reached. It is the Montgomery form of R, so a short
// division finds the form of 2^seedBits, and squarings do the rest.
func Seed(rBits int, secret bool) (seedBits, squarings int) {
	squarings = min(bits.TrailingZeros(uint(rBits)), bits.Len(uint(rBits/minSeedBits/2)))
	if !secret {
		squarings = min(squarings, maxPublicSquarings)
	}
	return rBits >> squarings, squarings
}

// powerOfTwo returns 2^e modulo the modulus in w.number, which it may overwrite.
// For a secret modulus the result is only congruent, and below 2^W.
func (w *Worker) powerOfTwo(e int) []big.Word {
	if w.group.SecretModulus() {
		w.divisor.Set(w.number)
		w.divisor.PowerOfTwo(w.number, e)
		return w.number
	}
	if w.power2.Sign() == 0 {
		w.power2.SetBit(&w.power2, e, 1)
	}
	w.quotient.QuoRem(&w.power2, w.modulus.SetBits(w.number), &w.rest)
	return w.rest.Bits()
}
