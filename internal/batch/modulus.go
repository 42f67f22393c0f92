package batch

import (
	"bytes"
	"context"
	"math/big"
	"math/bits"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/parallel"
)

// studyModuli finds what the back ends can use about public moduli: that every
// item has the same one, and that an exponentiation's one modulus is a square.
func (j *Job) studyModuli(ctx context.Context, limits Limits) error {
	if j.Op == ModExpSecret && !j.Public.Modulus {
		return nil
	}
	if err := j.M.share(ctx); err != nil {
		return err
	}
	if j.Op == ModMul || j.Op.FindsGCD() || j.M.Len() != 1 || j.M.missing(0) || j.M.exceeds(0, limits.Modulus) {
		return nil
	}
	if root := oddRoot(j.M.view(0, new(big.Int))); root != nil {
		j.Root = PackOne(root, (root.BitLen()+7)/8)
	}
	return nil
}

// share makes a column of equal numbers hold just one.
func (c *Column) share(ctx context.Context) error {
	n := c.Len()
	if n < 2 || c.missing(0) || !c.equalsFirst(n-1) {
		return nil
	}
	var differ atomic.Bool
	err := parallel.For(ctx, n, splitGrain, func(lo, hi int) {
		for i := lo; i < hi && !differ.Load(); i++ {
			if !c.equalsFirst(i) {
				differ.Store(true)
			}
		}
	})
	switch {
	case err != nil || differ.Load():
	case c.packed():
		c.Data = bytes.Clone(c.bytes(0)) // the results may overwrite the column
	default:
		c.Ints = c.Ints[:1]
	}
	return err
}

func (c *Column) equalsFirst(i int) bool {
	if c.packed() {
		return bytes.Equal(c.bytes(i), c.bytes(0))
	}
	return !c.missing(i) && c.Ints[i].Cmp(c.Ints[0]) == 0
}

// oddRoot returns the odd number whose square is m, or nil.
func oddRoot(m *big.Int) *big.Int {
	if m.Sign() <= 0 || !mayBeOddSquare(m.Bits()) {
		return nil
	}
	root := new(big.Int).Sqrt(m)
	if new(big.Int).Mul(root, root).Cmp(m) != 0 {
		return nil
	}
	return root
}

// mayBeOddSquare spares all but one odd number in 400 the cost of a square root.
// An odd square is 1 modulo 8, and a square modulo every prime.
func mayBeOddSquare(m []big.Word) bool {
	if m[0]%8 != 1 {
		return false
	}
	var rest uint
	for i := len(m) - 1; i >= 0; i-- {
		rest = bits.Rem(rest, uint(m[i]), 3*5*7*11*13*17*19*23)
	}
	for _, p := range [...]uint{3, 5, 7, 11, 13, 17, 19, 23} {
		root := p / 2
		for root > 0 && root*root%p != rest%p {
			root--
		}
		if root*root%p != rest%p {
			return false
		}
	}
	return true
}
