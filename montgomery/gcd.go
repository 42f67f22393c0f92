package montgomery

import (
	"context"
	"math/big"
	"unsafe"

	"github.com/montgpu/montgpu/internal/batch"
)

// ModInverse returns 1/x[i] mod m[i] for every i, in variable time. An item whose x
// shares a factor with m fails with [ErrNoInverse]. Every inverse modulo 1 is 0.
// The package's documentation has the rules for batches and errors.
func (e *Engine) ModInverse(ctx context.Context, x, m []*big.Int) ([]*big.Int, error) {
	n, err := countNamed([]string{"x", "m"}, len(x), len(m))
	if err != nil {
		return nil, err
	}
	return e.intoInts(ctx, n, &batch.Job{Op: batch.ModInverse, X: batch.Column{Ints: x}, M: batch.Column{Ints: m}})
}

// GCD returns the greatest common divisor of x[i] and y[i] for every i, in variable time.
// It is never negative, and the GCD of x and 0 is |x|. The shorter operand that is not
// zero has the limit of a modulus.
// The package's documentation has the rules for batches and errors.
func (e *Engine) GCD(ctx context.Context, x, y []*big.Int) ([]*big.Int, error) {
	n, err := countNamed([]string{"x", "y"}, len(x), len(y))
	if err != nil {
		return nil, err
	}
	return e.intoInts(ctx, n, &batch.Job{Op: batch.GCD, X: batch.Column{Ints: x}, M: batch.Column{Ints: y}})
}

// Jacobi returns the Jacobi symbol (x[i]/m[i]) for every i, in variable time: 1, -1, or 0
// if x shares a factor with m. An item with an even m fails with [ErrEvenModulus].
// A failed item's symbol is 0 too, so only the error tells it apart.
// The package's documentation has the rules for batches and errors.
func (e *Engine) Jacobi(ctx context.Context, x, m []*big.Int) ([]int, error) {
	n, err := countNamed([]string{"x", "m"}, len(x), len(m))
	if err != nil {
		return nil, err
	}
	narrow := make([]int8, n)
	failures, err := e.run(ctx, &batch.Job{
		Op: batch.Jacobi, X: batch.Column{Ints: x}, M: batch.Column{Ints: m}, Out: packSymbols(narrow).column(),
	})
	if err != nil {
		return nil, err
	}
	symbols := make([]int, n)
	for i, symbol := range narrow {
		symbols[i] = int(symbol)
	}
	return symbols, batchError(failures)
}

// ModInversePacked is [Engine.ModInverse] on packed bytes, with the results in dst.
func (e *Engine) ModInversePacked(ctx context.Context, dst, x, m Packed) error {
	operands := []operand{{"x", x, false}, {"m", m, true}}
	return e.intoPacked(ctx, dst, operands, &batch.Job{Op: batch.ModInverse, X: x.column(), M: m.column()})
}

// GCDPacked is [Engine.GCD] on packed bytes, with the results in dst, which must be at least as wide as x and y.
func (e *Engine) GCDPacked(ctx context.Context, dst, x, y Packed) error {
	operands := []operand{{"x", x, true}, {"y", y, true}}
	return e.intoPacked(ctx, dst, operands, &batch.Job{Op: batch.GCD, X: x.column(), M: y.column()})
}

// JacobiPacked is [Engine.Jacobi] on packed bytes, with the symbols in dst.
// That has a slot for each item, and is left as a [Packed] destination is after an error.
func (e *Engine) JacobiPacked(ctx context.Context, dst []int8, x, m Packed) error {
	operands := []operand{{"x", x, false}, {"m", m, false}}
	return e.intoPacked(ctx, packSymbols(dst), operands, &batch.Job{Op: batch.Jacobi, X: x.column(), M: m.column()})
}

// packSymbols returns the same memory, as numbers of one byte.
func packSymbols(symbols []int8) Packed {
	return Packed{Data: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(symbols))), len(symbols)), Width: 1}
}
