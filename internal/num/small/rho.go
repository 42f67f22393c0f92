package small

import (
	"context"
	"math/bits"

	"github.com/montgpu/montgpu/kernels"
)

const (
	// Block is the most iterations between two greatest common divisors.
	Block = kernels.RhoBlock
	// WholeBlocks is the position from which a walk goes a whole Block at a time.
	WholeBlocks = 2 * Block

	firstPosition = 16
	// firstC is the c of a first walk. Rho does badly modulo a prime for which c/R is −2.
	// With c = 1 those would be the factors of 2^65 + 1 and 2^129 + 1, which are common inputs.
	firstC = 648055
)

// Walk is Pollard's rho in Brent's form: y becomes y²/R + c mod n in each iteration.
// When the position is a power of two, x becomes y. In the second half of the way to
// the next power, the differences x − y are multiplied together, and the product's
// greatest common divisor with n is taken in search of a factor.
// If a single difference is a multiple of n, the walk begins again with another c.
//
// kernels/operations/rho.cu takes the same path, so a walk may pass between the CPU and a GPU,
// and ends in the same way wherever it runs.
type Walk struct {
	modulus
	c, x, y Uint
	// position counts the iterations, from firstPosition up to end, a multiple of Block.
	position, end uint64
	// Factor is a proper factor of n once one is found, and zero until then.
	Factor Uint
}

// NewWalk returns a walk for an odd composite n above 2^20, with a budget of
// iterations, which is rounded up to whole blocks.
func NewWalk(n Uint, budget uint64) Walk {
	return Walk{modulus: newModulus(n), c: Uint{0, firstC}, y: Uint{0, 2}, position: firstPosition, end: (budget + Block - 1) / Block * Block}
}

// N returns the number to be factored.
func (w *Walk) N() Uint { return w.n }

// Position returns about how many iterations the walk has made since it last began.
func (w *Walk) Position() uint64 { return w.position }

// Left returns how many iterations the budget still allows.
func (w *Walk) Left() uint64 { return w.end - min(w.position, w.end) }

// Done reports whether the walk has found a factor or used up its budget.
func (w *Walk) Done() bool { return w.Factor != Uint{} || w.Left() == 0 }

// Advance goes on until the walk is done, has reached a position, or is cancelled.
func (w *Walk) Advance(ctx context.Context, position uint64) {
	for !w.Done() && w.position < position && ctx.Err() == nil {
		half := uint64(1) << (bits.Len64(w.position) - 2)
		if w.position == 2*half {
			w.x = w.y
		}
		count := min(half, Block)
		if w.position&half == 0 {
			w.skip(count)
		} else {
			w.search(count)
		}
	}
}

// search makes count iterations and looks for a factor. If their product is a
// multiple of n, it repeats them one at a time.
func (w *Walk) search(count uint64) {
	before := *w
	divisor := gcd(w.compare(count), w.n)
	if divisor == w.n {
		for *w, divisor = before, one; divisor == one; {
			divisor = gcd(w.compare(1), w.n)
		}
	}
	switch divisor {
	case one:
	case w.n:
		c := w.add(w.c, one)
		*w = NewWalk(w.n, w.Left()/Block*Block)
		w.c = c
	default:
		w.Factor = divisor
	}
}

// skip makes count iterations without looking for a factor.
func (w *Walk) skip(count uint64) {
	w.position += count
	y := w.y
	opposite, _ := w.n.sub(w.c)
	if w.n.Hi == 0 {
		for range count {
			y.Lo = subWord(mulWord(y.Lo, y.Lo, w.n.Lo, w.inverse), opposite.Lo, w.n.Lo)
		}
	} else {
		for range count {
			y = w.sub(w.mulPair(y, y), opposite)
		}
	}
	w.y = y
}

// compare makes count iterations, and returns the product of the differences x − y.
// The product is scaled by a power of R, which does not change its common factors with n.
func (w *Walk) compare(count uint64) Uint {
	w.position += count
	y, product := w.y, one
	opposite, _ := w.n.sub(w.c)
	if w.n.Hi == 0 {
		for range count {
			y.Lo = subWord(mulWord(y.Lo, y.Lo, w.n.Lo, w.inverse), opposite.Lo, w.n.Lo)
			product.Lo = mulWord(product.Lo, subWord(w.x.Lo, y.Lo, w.n.Lo), w.n.Lo, w.inverse)
		}
	} else {
		for range count {
			y = w.sub(w.mulPair(y, y), opposite)
			product = w.mulPair(product, w.sub(w.x, y))
		}
	}
	w.y = y
	return product
}

func subWord(a, b, n uint64) uint64 {
	difference, borrow := bits.Sub64(a, b, 0)
	return difference + n&-borrow
}
