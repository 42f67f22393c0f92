package main

// #include "exports.h"
import "C"

import (
	"cmp"
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

//export montgpu_modexp
func montgpu_modexp(call C.montgpu_call, engine C.montgpu_engine, x, y, m C.montgpu_numbers, z C.montgpu_results) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		return ternary(ctx, e.ModExpPacked, e.ModExp, x, y, m, z)
	})
}

//export montgpu_modmul
func montgpu_modmul(call C.montgpu_call, engine C.montgpu_engine, x, y, m C.montgpu_numbers, z C.montgpu_results) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		return ternary(ctx, e.ModMulPacked, e.ModMul, x, y, m, z)
	})
}

//export montgpu_modexp_secret
func montgpu_modexp_secret(call C.montgpu_call, engine C.montgpu_engine, x, y, m C.montgpu_numbers, z C.montgpu_results) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		bases, errX := newPacked("x", x)
		exponents, errY := newPacked("y", y)
		moduli, errM := newPacked("m", m)
		dst, errZ := newPacked("z", C.montgpu_numbers(z))
		if err := cmp.Or(errX, errY, errM, errZ); err != nil {
			return err
		}
		return e.ModExpSecret(ctx, dst, bases, exponents, moduli)
	})
}

//export montgpu_modinverse
func montgpu_modinverse(call C.montgpu_call, engine C.montgpu_engine, x, m C.montgpu_numbers, z C.montgpu_results) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		xs, errX := newColumn("x", x)
		ms, errM := newColumn("m", m)
		dst, errZ := newDestination(z, ms.Width)
		if err := cmp.Or(errX, errM, errZ); err != nil {
			return err
		}
		if !xs.signed && !ms.signed {
			return e.ModInversePacked(ctx, dst.Packed, xs.Packed, ms.Packed)
		}
		return dst.storeOf(ctx, e.ModInverse, xs, ms)
	})
}

//export montgpu_gcd
func montgpu_gcd(call C.montgpu_call, engine C.montgpu_engine, x, y C.montgpu_numbers, z C.montgpu_results) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		xs, errX := newColumn("x", x)
		ys, errY := newColumn("y", y)
		dst, errZ := newDestination(z, 1)
		if err := cmp.Or(errX, errY, errZ); err != nil {
			return err
		}
		if !xs.signed && !ys.signed && dst.Width >= max(xs.Width, ys.Width) {
			return e.GCDPacked(ctx, dst.Packed, xs.Packed, ys.Packed)
		}
		return dst.storeOf(ctx, e.GCD, xs, ys)
	})
}

//export montgpu_jacobi
func montgpu_jacobi(call C.montgpu_call, engine C.montgpu_engine, x, m C.montgpu_numbers, z C.montgpu_results) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		xs, errX := newColumn("x", x)
		ms, errM := newColumn("m", m)
		dst, errZ := results[int8](z, int(z.count))
		if err := cmp.Or(errX, errM, errZ); err != nil {
			return err
		}
		if !xs.signed && !ms.signed {
			return e.JacobiPacked(ctx, dst, xs.Packed, ms.Packed)
		}
		xInts, errX := xs.ints()
		mInts, errM := ms.ints()
		if err := cmp.Or(errX, errM); err != nil {
			return err
		}
		symbols, err := e.Jacobi(ctx, xInts, mInts)
		return store(symbols, err, len(dst), func(i, symbol int) { dst[i] = int8(symbol) })
	})
}

//export montgpu_is_prime
func montgpu_is_prime(call C.montgpu_call, engine C.montgpu_engine, n C.montgpu_numbers, z C.montgpu_results) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		numbers, errN := newColumn("n", n)
		dst, errZ := results[bool](z, numbers.Len())
		if err := cmp.Or(errN, errZ); err != nil {
			return err
		}
		candidates, err := numbers.ints()
		if err != nil {
			return err
		}
		verdicts, err := prime.Test(ctx, e, candidates)
		copy(dst, verdicts)
		return err
	})
}

// ternary runs an operation in its packed form, or by way of big.Int if an operand has signs.
func ternary(ctx context.Context,
	onPacked func(ctx context.Context, dst, x, y, m montgomery.Packed) error,
	onInts func(ctx context.Context, x, y, m []*big.Int) ([]*big.Int, error),
	x, y, m C.montgpu_numbers, z C.montgpu_results,
) error {
	xs, errX := newColumn("x", x)
	ys, errY := newColumn("y", y)
	ms, errM := newColumn("m", m)
	dst, errZ := newDestination(z, ms.Width)
	if err := cmp.Or(errX, errY, errM, errZ); err != nil {
		return err
	}
	if !xs.signed && !ys.signed && !ms.signed {
		return onPacked(ctx, dst.Packed, xs.Packed, ys.Packed, ms.Packed)
	}
	moduli, err := ms.ints()
	if err != nil {
		return err
	}
	return dst.storeOf(ctx, func(ctx context.Context, x, y []*big.Int) ([]*big.Int, error) { return onInts(ctx, x, y, moduli) }, xs, ys)
}

// storeOf runs an operation by way of big.Int, and writes its results.
func (c column) storeOf(ctx context.Context, operation func(ctx context.Context, x, y []*big.Int) ([]*big.Int, error), x, y column) error {
	xInts, errX := x.ints()
	yInts, errY := y.ints()
	if err := cmp.Or(errX, errY, c.checkRoom()); err != nil {
		return err
	}
	return c.store(operation(ctx, xInts, yInts))
}

// newDestination returns z, for results of up to so many bytes.
func newDestination(z C.montgpu_results, width int) (column, error) {
	dst, err := newPacked("z", C.montgpu_numbers(z))
	if err == nil && dst.Width < width {
		err = fmt.Errorf("%w: z has a width of %d, and the results need %d", montgomery.ErrInvalid, dst.Width, width)
	}
	return column{Packed: dst}, err
}
