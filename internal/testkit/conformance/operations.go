package conformance

import (
	"context"
	"errors"
	"math/big"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/montgomery"
)

// These give every operation three operands and unsigned results. A Jacobi symbol is taken as its byte, so -1 is 255.

// oracleOf returns an oracle that gives nil for a nil y.
func oracleOf(op batch.Op) bigref.Func {
	o := bigref.Best()
	ofPair := func(f bigref.PairFunc) bigref.Func {
		return func(x, y, m *big.Int) *big.Int {
			if y == nil {
				return nil
			}
			return f(x, m)
		}
	}
	jacobi := func(x, m *big.Int) *big.Int { return symbolByte(int(o.Jacobi(x, m).Int64())) }
	return map[batch.Op]bigref.Func{
		batch.ModMul:     o.ModMul,
		batch.ModExp:     o.ModExp,
		batch.ModInverse: ofPair(o.ModInverse),
		batch.GCD:        ofPair(o.GCD),
		batch.Jacobi:     ofPair(jacobi),
	}[op]
}

func symbolByte(symbol int) *big.Int { return big.NewInt(int64(byte(symbol))) }

func runOnInts(ctx context.Context, e engine, op batch.Op, x, y, m []*big.Int) ([]*big.Int, error) {
	switch op {
	case batch.ModMul:
		return e.ModMul(ctx, x, y, m)
	case batch.ModInverse:
		return e.ModInverse(ctx, x, m)
	case batch.GCD:
		return e.GCD(ctx, x, m)
	case batch.Jacobi:
		return jacobiOnInts(ctx, e, x, m)
	default:
		return e.ModExp(ctx, x, y, m)
	}
}

// jacobiOnInts turns a failed item's symbol into nil if it is 0, as it must be.
func jacobiOnInts(ctx context.Context, e engine, x, m []*big.Int) (results []*big.Int, err error) {
	symbols, err := e.Jacobi(ctx, x, m)
	for _, symbol := range symbols {
		results = append(results, symbolByte(symbol))
	}
	if failed, ok := errors.AsType[*montgomery.BatchError](err); ok {
		for _, item := range failed.Items {
			if symbols[item.Index] == 0 {
				results[item.Index] = nil
			}
		}
	}
	return results, err
}

func runOnPacked(ctx context.Context, e engine, op batch.Op, dst, x, y, m montgomery.Packed) error {
	switch op {
	case batch.ModMul:
		return e.ModMulPacked(ctx, dst, x, y, m)
	case batch.ModExpSecret:
		return e.ModExpSecret(ctx, dst, x, y, m)
	case batch.ModInverse:
		return e.ModInversePacked(ctx, dst, x, m)
	case batch.GCD:
		return e.GCDPacked(ctx, dst, x, m)
	case batch.Jacobi:
		return jacobiOnPacked(ctx, e, dst, x, m)
	default:
		return e.ModExpPacked(ctx, dst, x, y, m)
	}
}

func jacobiOnPacked(ctx context.Context, e engine, dst, x, m montgomery.Packed) error {
	symbols := make([]int8, dst.Len())
	for i := range symbols {
		symbols[i] = 7 // no symbol
	}
	err := e.JacobiPacked(ctx, symbols, x, m)
	for i, symbol := range symbols {
		symbolByte(int(symbol)).FillBytes(dst.At(i))
	}
	return err
}
