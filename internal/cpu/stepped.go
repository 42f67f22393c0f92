package cpu

import (
	"math/big"
	"math/bits"
)

// powerInParts returns x^y mod m, or any number once the worker is stopped.
// It treats the power of two in m apart, where there is no need to divide.
func (w *bigWorker) powerInParts(x, y, m *big.Int) *big.Int {
	twos := m.TrailingZeroBits()
	odd := new(big.Int).Rsh(m, twos)
	var byOdd *big.Int
	if stepsSuit(odd.BitLen(), y.BitLen()) {
		byOdd = w.power(x, y, newFolder(odd).reduce)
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

// slidingWindow grows by three bits for four doublings of the exponent, which nearly balances the table against the products that it saves.
func slidingWindow(expBits int) int { return min(max(bits.Len(uint(expBits))*3/4-2, 1), 8) }

// power returns x^y by sliding windows, or any number once the worker is stopped.
// reduce may overwrite its x.
func (w *bigWorker) power(x, y *big.Int, reduce func(z, x *big.Int)) *big.Int {
	mul := func(z, x, y *big.Int) { reduce(z, w.product.Mul(x, y)) }
	window := slidingWindow(y.BitLen())
	oddPowers := make([]big.Int, 1<<(window-1))
	var square, z big.Int
	reduce(&oddPowers[0], z.Set(x))
	mul(&square, &oddPowers[0], &oddPowers[0])
	for i := 1; i < len(oddPowers); i++ {
		mul(&oddPowers[i], &oddPowers[i-1], &square)
	}
	reduce(&z, big.NewInt(1))
	for left := y.BitLen(); left > 0 && !w.stopped(); {
		// The next window is a zero, or begins and ends with a one.
		end := left - 1
		if y.Bit(end) == 1 {
			for end = max(left-window, 0); y.Bit(end) == 0; {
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

// A folder reduces by multiplying, which math/big does faster than it divides.
// A fold replaces high·B + low by high·(B mod m) + low, for a power B of the word
// size that halves the number's excess over the length of m.
type folder struct {
	m     *big.Int
	folds []fold

	high, low, product big.Int
}

type fold struct {
	words   int
	residue *big.Int
}

func newFolder(m *big.Int) *folder {
	f, size := &folder{m: m}, len(m.Bits())
	for excess := size / 2; excess >= lastFoldWords; excess /= 2 {
		b := new(big.Int).Lsh(big.NewInt(1), uint((size+excess)*bits.UintSize))
		f.folds = append(f.folds, fold{size + excess, b.Mod(b, m)})
	}
	return f
}

// reduce sets z to x mod m, for x ≥ 0. It overwrites x.
func (f *folder) reduce(z, x *big.Int) {
	for _, fold := range f.folds {
		words := x.Bits()
		if len(words) > fold.words {
			f.product.Mul(f.high.SetBits(words[fold.words:]), fold.residue)
			x.Add(f.low.SetBits(words[:fold.words]), &f.product)
		}
	}
	f.product.QuoRem(x, f.m, z)
}
