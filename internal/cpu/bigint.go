package cpu

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
)

// maxExpTime is the longest call of big.Int.Exp that is made, in nanoseconds,
// since nothing can interrupt it.
const maxExpTime = 300e6

// bigWorker runs public items on math/big, whatever their moduli.
type bigWorker struct {
	access  *batch.Access
	op      batch.Op
	ctx     context.Context
	stepped bool

	x, y, z, product, quotient big.Int
}

func newBigWorker(ctx context.Context, g *batch.Group) worker {
	return &bigWorker{access: g.Access(), op: g.Op, ctx: ctx, stepped: stepsSuit(g.ModBits, g.ExpBits)}
}

// stepsSuit reports whether big.Int.Exp would be slower than powerInParts, or too long.
func stepsSuit(modBits, expBits int) bool {
	foldingWins := modBits > foldingBits && expBits >= foldingExpBits
	return foldingWins || tooLongForExp(modBits, expBits)
}

// needsInterruptibleLoop reports whether a power would take powerInParts only because big.Int.Exp cannot be interrupted.
func needsInterruptibleLoop(s batch.Shape) bool {
	return s.ModBits <= foldingBits && tooLongForExp(s.ModBits, s.ExpBits)
}

func tooLongForExp(modBits, expBits int) bool {
	// No processor is taken to be slower than this, which spares ordinary batches the measurement.
	const greatestSlowness = 100
	time := bigExpTime(modBits, expBits)
	return time*greatestSlowness > maxExpTime && time*bigSpeed.slowness() > maxExpTime
}

func (w *bigWorker) Run(lo, hi int) bool {
	for k := lo; k < hi; k++ {
		x, y, m := w.access.Ints(k)
		x = w.shorten(&w.x, x, m)
		switch {
		case w.op == batch.ModMul:
			w.mod(&w.z, w.product.Mul(x, w.shorten(&w.y, y, m)), m)
		case w.stepped:
			w.z.Set(w.powerInParts(x, y, m))
		default:
			w.z.Exp(x, y, m)
		}
		if w.stopped() {
			return false
		}
		w.access.Store(k, w.z.Bits())
	}
	return true
}

// Wipe has nothing to do: math/big never gets a secret.
func (w *bigWorker) Wipe() {}

func (w *bigWorker) stopped() bool { return w.ctx.Err() != nil }

// mod is big.Int.Mod without its allocation of the quotient.
func (w *bigWorker) mod(z, x, m *big.Int) *big.Int {
	w.quotient.QuoRem(x, m, z)
	if z.Sign() < 0 {
		z.Add(z, m)
	}
	return z
}

// shorten returns a number congruent to x that is neither negative nor has more words than m.
func (w *bigWorker) shorten(scratch, x, m *big.Int) *big.Int {
	if x.Sign() < 0 || len(x.Bits()) > len(m.Bits()) {
		return w.mod(scratch, x, m)
	}
	return x
}
