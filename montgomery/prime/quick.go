package prime

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// MaxRounds is the most rounds that [TestQuick] takes, and the number that [Test] uses.
const MaxRounds = allRounds

// TestQuick is [Test] with less work for each prime, and no bound of 2^-128.
//
// With rounds = 0 it is the Baillie-PSW test, which no composite is known to pass.
// Otherwise it is that many rounds of Miller-Rabin with random bases, which a composite
// passes with probability at most 4^-rounds. Below 2^64 both are exact.
func TestQuick(ctx context.Context, e *montgomery.Engine, numbers []*big.Int, rounds int) ([]bool, error) {
	switch {
	case rounds < 0 || rounds > MaxRounds:
		return nil, fmt.Errorf("%w: %d rounds, where 0 to %d are allowed", montgomery.ErrInvalid, rounds, MaxRounds)
	case rounds == 0:
		return testAll(ctx, e, numbers, bailliePSW)
	}
	return testAll(ctx, e, numbers, rising(rounds))
}

var bailliePSW = []stage{{1, (*call).baseTwo}, {1, (*call).lucas}}

func (c *call) baseTwo(ctx context.Context, numbers []*big.Int) ([]bool, error) {
	return c.strongTest(ctx, numbers, slices.Repeat([]*big.Int{two}, len(numbers)))
}

func (*call) lucas(ctx context.Context, numbers []*big.Int) ([]bool, error) {
	passed := make([]bool, len(numbers))
	return passed, parallel.Each(ctx, len(numbers), 1, func(i int) { passed[i] = passesLucas(ctx, numbers[i]) })
}

// passesLucas reports whether a large odd n is an extra strong Lucas probable prime.
// With n + 1 = d·2^s and d odd, it is one if V(d) = ±2 and U(d) = 0, or if V is 0 at one
// of d, 2d, ... d·2^(s-2). It reports false once ctx is done.
func passesLucas(ctx context.Context, n *big.Int) bool {
	p := lucasParameter(n)
	if p == nil {
		return false
	}
	var product, quotient big.Int
	// V(j + k) is V(j)·V(k) - V(j - k). Adding n keeps that positive.
	combine := func(z, x, y, difference *big.Int) {
		product.Mul(x, y)
		product.Add(&product, n)
		quotient.QuoRem(product.Sub(&product, difference), n, z)
	}

	above := new(big.Int).Add(n, one)
	twos := int(above.TrailingZeroBits())
	v := [2]*big.Int{big.NewInt(2), new(big.Int).Set(p)} // V(k) and V(k + 1)
	for i := above.BitLen() - 1; i >= twos && ctx.Err() == nil; i-- {
		bit := above.Bit(i)
		combine(v[1-bit], v[0], v[1], p)
		combine(v[bit], v[bit], v[bit], two)
	}

	// U(d) is 0 exactly if P·V(d) = 2·V(d + 1).
	u := new(big.Int).Mul(p, v[0])
	u.Mod(u.Sub(u, new(big.Int).Lsh(v[1], 1)), n)
	passed := u.Sign() == 0 && (v[0].Cmp(two) == 0 || v[0].Cmp(new(big.Int).Sub(n, two)) == 0)
	for left := twos - 1; left > 0 && !passed && ctx.Err() == nil; left-- {
		passed = v[0].Sign() == 0
		combine(v[0], v[0], v[0], two)
	}
	return passed && ctx.Err() == nil
}

// lucasParameter returns the least P from 3 on for which P² - 4 has the Jacobi symbol -1.
// It returns nil if it meets a factor of n first, or if n is a square, which has no such P.
func lucasParameter(n *big.Int) *big.Int {
	const suspicious = 40
	for p := int64(3); ; p++ {
		symbol := big.Jacobi(big.NewInt(p*p-4), n)
		if symbol == -1 {
			return big.NewInt(p)
		}
		if symbol == 0 || p == suspicious && squareRoot(n) != nil {
			return nil
		}
	}
}
