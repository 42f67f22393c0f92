package bigref

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/parallel"
)

// ErrNoGMP says that the system's GMP cannot be used.
var ErrNoGMP = errors.New("GMP is unavailable")

// Func computes one result, in [0, m), from operands of any sign and size. It
// returns nil if there is none: an operand is nil, m ≤ 0, or a negative exponent
// has a base with no inverse. It changes no operand, and is safe for concurrent use.
type Func func(x, y, m *big.Int) *big.Int

// PairFunc is a [Func] of two operands.
type PairFunc func(x, m *big.Int) *big.Int

// Oracle is a trusted implementation of modular arithmetic.
type Oracle struct {
	// Name is "math/big", or "GMP" and its version.
	Name string
	// ModMul gives x·y mod m. ModExp gives x^y mod m, where 0^0 is 1 mod m.
	ModMul, ModExp Func
	// ModInverse gives 1/x mod m. GCD takes any two integers, and is never negative.
	// Jacobi gives 1, 0 or -1, and nil for an even m.
	ModInverse, GCD, Jacobi PairFunc
}

// Big returns the oracle that computes with math/big.
func Big() Oracle { return newOracle("math/big", bigModMul, bigModExp, bigGCD, big.Jacobi) }

// GMP returns the oracle that computes with the system's GMP, or [ErrNoGMP] and
// the reason.
func GMP() (Oracle, error) { return openGMP() }

// Best returns [GMP] if it is available, and otherwise [Big].
func Best() Oracle {
	if gmp, err := GMP(); err == nil {
		return gmp
	}
	return Big()
}

// newOracle makes an oracle of functions that need non-nil operands, m > 1, and for `jacobi` an odd m > 0.
func newOracle(name string, modMul, modExp Func, gcd PairFunc, jacobi func(x, m *big.Int) int) Oracle {
	guard := func(f Func) Func {
		return func(x, y, m *big.Int) *big.Int {
			switch {
			case x == nil || y == nil || m == nil || m.Sign() <= 0:
				return nil
			case m.BitLen() == 1:
				return new(big.Int)
			}
			return f(x, y, m)
		}
	}
	o := Oracle{Name: name, ModMul: guard(modMul), ModExp: guard(modExp)}
	o.ModInverse = func(x, m *big.Int) *big.Int { return o.ModExp(x, big.NewInt(-1), m) }
	o.GCD = func(x, y *big.Int) *big.Int {
		if x == nil || y == nil {
			return nil
		}
		return gcd(x, y)
	}
	o.Jacobi = func(x, m *big.Int) *big.Int {
		if x == nil || m == nil || m.Sign() <= 0 || m.Bit(0) == 0 {
			return nil
		}
		return big.NewInt(int64(jacobi(x, m)))
	}
	return o
}

func bigGCD(x, y *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, x, y) }

func bigModMul(x, y, m *big.Int) *big.Int {
	z := new(big.Int).Mul(x, y)
	return z.Mod(z, m)
}

// The base is reduced first, since Exp gets the sign wrong for a negative base
// and an odd negative exponent: Go 1.26 gives 5 for (-3)^-1 mod 7, which is 2.
func bigModExp(x, y, m *big.Int) *big.Int {
	return new(big.Int).Exp(new(big.Int).Mod(x, m), y, m)
}

// Batch applies f to every item, on all cores. A slice of length 1 applies to
// every item; the others must be equally long. An item with no result gives nil.
func (f Func) Batch(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error) {
	n := 1
	for _, length := range []int{len(x), len(y), len(m)} {
		if n == 1 {
			n = length
		} else if length != 1 && length != n {
			return nil, fmt.Errorf("bigref: x, y and m have the unequal lengths %d, %d and %d", len(x), len(y), len(m))
		}
	}
	results := make([]*big.Int, n)
	// Ranges are short enough to balance the cores, and long enough that cheap
	// items do not contend for the next index.
	grain := min(1+n/1024, 64)
	err := parallel.For(ctx, n, grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			results[i] = f(x[i%len(x)], y[i%len(y)], m[i%len(m)])
		}
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// Batch is [Func.Batch] for two operands.
func (f PairFunc) Batch(ctx context.Context, x, m []*big.Int) ([]*big.Int, error) {
	return Func(func(x, _, m *big.Int) *big.Int { return f(x, m) }).Batch(ctx, x, m, m)
}
