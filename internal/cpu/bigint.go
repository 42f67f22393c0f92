package cpu

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
)

// maxExpTime is the longest call of big.Int.Exp that is made, in nanoseconds,
// since nothing can interrupt it.
const maxExpTime = 400e6

// steppedWindow suits the exponents of thousands of bits that take so long.
const steppedWindow = 7

// bigWorker runs public items on math/big, whatever their moduli.
type bigWorker struct {
	access    *batch.Access
	op        batch.Op
	cancelled <-chan struct{}
	// stepped says that the group's items may be too long for big.Int.Exp.
	stepped bool

	x, y, z, product, quotient big.Int
}

func newBigWorker(g *batch.Group, cancelled <-chan struct{}) worker {
	return &bigWorker{access: g.Access(), op: g.Op, cancelled: cancelled, stepped: tooLongForExp(g.ModBits, g.ExpBits)}
}

func tooLongForExp(modBits, expBits int) bool {
	// The first test spares ordinary batches the measurement.
	time := bigExpTime(modBits, expBits)
	return time > maxExpTime/100 && time*bigSlowness() > maxExpTime
}

func (w *bigWorker) Run(lo, hi int) bool {
	for k := lo; k < hi; k++ {
		x, y, m := w.access.Ints(k)
		switch x = w.shorten(&w.x, x, m); {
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

func (w *bigWorker) stopped() bool {
	select {
	case <-w.cancelled:
		return true
	default:
		return false
	}
}

// mod is big.Int.Mod without its allocation of the quotient.
func (w *bigWorker) mod(z, x, m *big.Int) *big.Int {
	if w.quotient.QuoRem(x, m, z); z.Sign() < 0 {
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

// powerInParts returns x^y mod m, or any number once the worker is stopped.
// It treats the power of two in m apart, where there is no need to divide.
func (w *bigWorker) powerInParts(x, y, m *big.Int) *big.Int {
	twos := m.TrailingZeroBits()
	odd := new(big.Int).Rsh(m, twos)
	var byOdd *big.Int
	if tooLongForExp(odd.BitLen(), y.BitLen()) {
		byOdd = w.power(x, y, func(z, x *big.Int) { w.mod(z, x, odd) })
	} else {
		byOdd = new(big.Int).Exp(x, y, odd)
	}
	if twos == 0 {
		return byOdd
	}

	even := new(big.Int).Lsh(big.NewInt(1), twos)
	mask := new(big.Int).Sub(even, big.NewInt(1))
	byEven := new(big.Int)
	// The order of an odd x divides 2^twos, and the powers of an even one reach zero by the twos-th.
	if x.Bit(0) == 1 || y.BitLen() <= bits.Len(twos) {
		short := y
		if x.Bit(0) == 1 {
			short = new(big.Int).And(y, mask)
		}
		byEven = w.power(x, short, func(z, x *big.Int) { z.And(x, mask) })
	}
	// byOdd + odd·t is the result, for the t < 2^twos that makes it byEven modulo 2^twos.
	t := byEven.Sub(byEven, byOdd)
	t.And(t.Mul(t, new(big.Int).ModInverse(odd, even)), mask)
	return t.Add(t.Mul(t, odd), byOdd)
}

// power returns x^y under a reduction, by sliding windows, or any number once the worker is stopped.
func (w *bigWorker) power(x, y *big.Int, reduce func(z, x *big.Int)) *big.Int {
	mul := func(z, x, y *big.Int) { reduce(z, w.product.Mul(x, y)) }
	var (
		oddPowers [1 << (steppedWindow - 1)]big.Int
		square, z big.Int
	)
	reduce(&oddPowers[0], x)
	mul(&square, &oddPowers[0], &oddPowers[0])
	for i := 1; i < len(oddPowers); i++ {
		mul(&oddPowers[i], &oddPowers[i-1], &square)
	}
	reduce(&z, big.NewInt(1))
	for left := y.BitLen(); left > 0 && !w.stopped(); {
		// The next window is a zero, or begins and ends with a one.
		end := left - 1
		if y.Bit(end) == 1 {
			for end = max(left-steppedWindow, 0); y.Bit(end) == 0; {
				end++
			}
		}
		digit := uint(0)
		for ; left > end; left-- {
			digit = digit<<1 | y.Bit(left-1)
			mul(&z, &z, &z)
		}
		if digit != 0 {
			mul(&z, &z, &oddPowers[digit/2])
		}
	}
	return &z
}
