package main

// #include "exports.h"
import "C"

import (
	"context"
	"io"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

//export montgpu_array_add
func montgpu_array_add(call C.montgpu_call, a, b C.montgpu_array, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, withArray((*paillier.Array).Add, b))
}

//export montgpu_array_sub
func montgpu_array_sub(call C.montgpu_call, a, b C.montgpu_array, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, withArray((*paillier.Array).Sub, b))
}

//export montgpu_array_add_plain
func montgpu_array_add_plain(call C.montgpu_call, a C.montgpu_array, b C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, withPlain((*paillier.Array).AddPlain, b))
}

//export montgpu_array_sub_plain
func montgpu_array_sub_plain(call C.montgpu_call, a C.montgpu_array, b C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, withPlain((*paillier.Array).SubPlain, b))
}

//export montgpu_array_mul_plain
func montgpu_array_mul_plain(call C.montgpu_call, a C.montgpu_array, b C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, withPlain((*paillier.Array).MulPlain, b))
}

//export montgpu_array_div_plain
func montgpu_array_div_plain(call C.montgpu_call, a C.montgpu_array, b C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, withPlain((*paillier.Array).DivPlain, b))
}

//export montgpu_array_matmul
func montgpu_array_matmul(call C.montgpu_call, a C.montgpu_array, matrix C.montgpu_plain, product C.montgpu_product, z *C.montgpu_array) C.montgpu_status {
	p := paillier.Product{Rows: int(product.rows), Inner: int(product.inner), Columns: int(product.columns), PlainFirst: product.plain_first != 0}
	multiply := func(a *paillier.Array, ctx context.Context, matrix paillier.Plain) (*paillier.Array, error) {
		return a.MatMul(ctx, matrix, p)
	}
	return derive(call, a, z, withPlain(multiply, matrix))
}

//export montgpu_array_mul_matrix
func montgpu_array_mul_matrix(call C.montgpu_call, a C.montgpu_array, matrix C.montgpu_plain, rows C.size_t, z *C.montgpu_array) C.montgpu_status {
	multiply := func(a *paillier.Array, ctx context.Context, matrix paillier.Plain) (*paillier.Array, error) {
		return a.MulMatrix(ctx, matrix, int(rows))
	}
	return derive(call, a, z, withPlain(multiply, matrix))
}

// A method is one of an array's, with an operand of type T.
type method[T any] func(*paillier.Array, context.Context, T) (*paillier.Array, error)

// A step makes something of an array.
type step = func(context.Context, *paillier.Array) (io.Closer, error)

func withArray(f method[*paillier.Array], operand C.montgpu_array) step {
	return func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		b, err := lookUp[*paillier.Array](operand)
		if err != nil {
			return nil, err
		}
		return f(a, ctx, b)
	}
}

func withPlain(f method[paillier.Plain], operand C.montgpu_plain) step {
	return func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		b, err := newPlain(operand)
		if err != nil {
			return nil, err
		}
		return f(a, ctx, b)
	}
}

//export montgpu_array_neg
func montgpu_array_neg(call C.montgpu_call, a C.montgpu_array, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, func(ctx context.Context, a *paillier.Array) (io.Closer, error) { return a.Neg(ctx) })
}

//export montgpu_array_sum
func montgpu_array_sum(call C.montgpu_call, a C.montgpu_array, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, func(ctx context.Context, a *paillier.Array) (io.Closer, error) { return a.Sum(ctx) })
}

//export montgpu_array_running_sum
func montgpu_array_running_sum(call C.montgpu_call, a C.montgpu_array, length C.size_t, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, func(ctx context.Context, a *paillier.Array) (io.Closer, error) { return a.RunningSum(ctx, int(length)) })
}

//export montgpu_array_sum_by_group
func montgpu_array_sum_by_group(call C.montgpu_call, a C.montgpu_array, labels address, count, columns, groups C.size_t, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		list, err := ints("labels", labels, count)
		if err != nil {
			return nil, err
		}
		return a.SumByGroup(ctx, montgomery.Groups{Labels: list, Columns: int(columns), Count: int(groups)})
	})
}

//export montgpu_array_histogram
func montgpu_array_histogram(call C.montgpu_call, a C.montgpu_array, bins C.montgpu_bins, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		b, err := newBins(bins)
		if err != nil {
			return nil, err
		}
		return a.Histogram(ctx, b)
	})
}

//export montgpu_array_compress
func montgpu_array_compress(call C.montgpu_call, a C.montgpu_array, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, func(ctx context.Context, a *paillier.Array) (io.Closer, error) { return a.Compress(ctx) })
}

//export montgpu_array_gather
func montgpu_array_gather(call C.montgpu_call, a C.montgpu_array, indices address, count C.size_t, z *C.montgpu_array) C.montgpu_status {
	return derive(call, a, z, func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		list, err := ints("indices", indices, count)
		if err != nil {
			return nil, err
		}
		return a.Gather(ctx, list)
	})
}

//export montgpu_array_join
func montgpu_array_join(call C.montgpu_call, arrays address, count C.size_t, z *C.montgpu_array) C.montgpu_status {
	return create(call, z, func(ctx context.Context) (io.Closer, error) {
		list, err := view[C.montgpu_array]("arrays", arrays, count)
		if err != nil {
			return nil, err
		}
		parts := make([]*paillier.Array, len(list))
		for i, handle := range list {
			parts[i], err = lookUp[*paillier.Array](handle)
			if err != nil {
				return nil, err
			}
		}
		return paillier.Join(ctx, parts...)
	})
}
