package main

import (
	"cmp"
	"context"
	"errors"
	"math/big"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
)

const gcdItems = 1 << 18

var gcdCalculations = []calculation{
	{"inverse", "ModInversePacked", shapeBits, fill{gcdItems, 2048, 2048}, false, modInverseWork},
	{"inverse-some", "the same when a fifth of the items have no inverse", shapeBits, fill{gcdItems, 2048, 2048}, false, someInversesWork},
	{"gcd", "GCDPacked", shapeBits, fill{gcdItems, 2048, 2048}, false, gcdWork},
	{"jacobi", "JacobiPacked", shapeBits, fill{gcdItems, 1024, 1024}, false, jacobiWork},
}

func newGCDCommand() *cobra.Command {
	return newCalculationSuite(&cobra.Command{
		Use: "gcd", Short: "Time inverses, GCDs and Jacobi symbols",
		Long: "Time inverses, GCDs and Jacobi symbols, with a modulus for each item, from and to host memory.\n",
	}, gcdCalculations, "2048", "gpu-auto", "cpu-auto", "math/big", "gmp")
}

// packedCall is an engine's method whose results are numbers.
type packedCall func(e *montgomery.Engine, ctx context.Context, dst, x, m montgomery.Packed) error

// pairWork returns the work on the bases and moduli of some powers. `step` makes the engine's.
func pairWork(p *powers, oracle func(bigref.Oracle) bigref.PairFunc, step func(e *montgomery.Engine, x, m opsColumn) opsStep) opsWork {
	return opsWork{
		item: func(library bigref.Oracle, shift, i int) *big.Int { return oracle(library)(p.x[shift+i], p.m[i]) },
		onEngine: func(_ context.Context, e *montgomery.Engine) (opsStep, error) {
			return step(e, opsColumn{pack(p.x)}, opsColumn{pack(p.m)}), nil
		},
	}
}

func (call packedCall) step(e *montgomery.Engine, x, m opsColumn) opsStep {
	dst := opsColumn{newPacked(m.Len(), max(x.Width, m.Width))}
	return opsStep{
		run: func(ctx context.Context, shift int) error {
			return call(e, ctx, dst.Packed, x.shifted(shift), m.Packed)
		},
		results: picking(dst.at),
	}
}

func modInverseWork(in *opsInput) opsWork {
	p := uniformPowers(in)
	makeInvertible(p)
	oracle := func(o bigref.Oracle) bigref.PairFunc { return o.ModInverse }
	return pairWork(p, oracle, packedCall((*montgomery.Engine).ModInversePacked).step)
}

// someInversesWork makes every fifth modulus even, and both bases that it may meet. A failed item's result is 0.
func someInversesWork(in *opsInput) opsWork {
	p := uniformPowers(in)
	for i := 0; i < in.n; i += 5 {
		p.x[i].SetBit(p.x[i], 0, 0)
		p.x[i+1].SetBit(p.x[i+1], 0, 0)
	}
	makeInvertible(p)
	for i := 0; i < in.n; i += 5 {
		p.m[i].SetBit(p.m[i], 0, 0)
	}
	oracle := func(o bigref.Oracle) bigref.PairFunc {
		return func(x, m *big.Int) *big.Int { return cmp.Or(o.ModInverse(x, m), new(big.Int)) }
	}
	invert := func(e *montgomery.Engine, ctx context.Context, dst, x, m montgomery.Packed) error {
		err := e.ModInversePacked(ctx, dst, x, m)
		if failed, ok := errors.AsType[*montgomery.BatchError](err); ok && len(failed.Items) == round.DivUp(in.n, 5) {
			return nil
		}
		return cmp.Or(err, errors.New("no item has failed"))
	}
	return pairWork(p, oracle, packedCall(invert).step)
}

func gcdWork(in *opsInput) opsWork {
	oracle := func(o bigref.Oracle) bigref.PairFunc { return o.GCD }
	return pairWork(uniformPowers(in), oracle, packedCall((*montgomery.Engine).GCDPacked).step)
}

func jacobiWork(in *opsInput) opsWork {
	oracle := func(o bigref.Oracle) bigref.PairFunc { return o.Jacobi }
	return pairWork(uniformPowers(in), oracle, func(e *montgomery.Engine, x, m opsColumn) opsStep {
		symbols := make([]int8, m.Len())
		return opsStep{
			run: func(ctx context.Context, shift int) error {
				return e.JacobiPacked(ctx, symbols, x.shifted(shift), m.Packed)
			},
			results: picking(func(i int) *big.Int { return big.NewInt(int64(symbols[i])) }),
		}
	})
}
