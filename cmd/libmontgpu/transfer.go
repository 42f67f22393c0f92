package main

// #include "exports.h"
import "C"

import (
	"cmp"
	"context"
	"io"
	"math/big"
	"unsafe"

	"github.com/montgpu/montgpu/montgomery/paillier"
)

//export montgpu_array_describe
func montgpu_array_describe(call C.montgpu_call, array C.montgpu_array, description *C.montgpu_description) C.montgpu_status {
	return run(call, func(context.Context) error {
		a, err := lookUpArray(array)
		if err != nil {
			return err
		}
		if description == nil {
			return errNoResult
		}
		e, shape := a.Encoding(), a.Shape()
		*description = C.montgpu_description{
			count:      C.size_t(a.Len()),
			dimensions: C.size_t(len(shape)),
			encoding: C.montgpu_encoding{
				kind:      C.int64_t(e.Kind),
				exponent:  C.int64_t(e.Exponent),
				slots:     C.int64_t(e.Slots),
				slot_bits: C.int64_t(e.SlotBits),
			},
		}
		for i, length := range shape {
			description.shape[i] = C.int64_t(length)
		}
		e.Bound.FillBytes(boundOf(&description.encoding))
		return nil
	})
}

//export montgpu_array_ciphertexts_per_item
func montgpu_array_ciphertexts_per_item(call C.montgpu_call, a C.montgpu_array, count *C.size_t) C.montgpu_status {
	return use(call, a, func(_ context.Context, a *paillier.Array) error {
		if count == nil {
			return errNoResult
		}
		*count = C.size_t(a.CiphertextsPerItem())
		return nil
	})
}

func boundOf(e *C.montgpu_encoding) []byte { return unsafe.Slice((*byte)(&e.bound[0]), len(e.bound)) }

func newExport(flags C.int64_t) (paillier.Export, error) {
	return paillier.Export{KeepRandomness: flags&C.MONTGPU_KEEP_RANDOMNESS != 0}, checkFlags(flags, C.MONTGPU_KEEP_RANDOMNESS)
}

//export montgpu_array_marshal
func montgpu_array_marshal(call C.montgpu_call, a C.montgpu_array, flags C.int64_t, shape address, dimensions C.size_t, data *C.montgpu_bytes) C.montgpu_status {
	return derive(call, a, data, func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		how, errFlags := newExport(flags)
		lengths, errShape := ints("shape", shape, dimensions)
		if err := cmp.Or(errFlags, errShape); err != nil {
			return nil, err
		}
		if shape != 0 {
			how.Shape = append([]int{}, lengths...) // not nil, even with no dimension
		}
		return lend(a.Marshal(ctx, how))
	})
}

//export montgpu_array_unmarshal
func montgpu_array_unmarshal(call C.montgpu_call, key C.montgpu_public_key, data address, size C.size_t, z *C.montgpu_array) C.montgpu_status {
	return derive(call, key, z, func(ctx context.Context, k *paillier.PublicKey) (io.Closer, error) {
		form, err := view[byte]("data", data, size)
		if err != nil {
			return nil, err
		}
		return k.Unmarshal(ctx, form)
	})
}

//export montgpu_array_export
func montgpu_array_export(call C.montgpu_call, a C.montgpu_array, flags C.int64_t, ciphertexts *C.montgpu_bytes) C.montgpu_status {
	return derive(call, a, ciphertexts, func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		how, err := newExport(flags)
		if err != nil {
			return nil, err
		}
		packed, err := a.Ciphertexts(ctx, how)
		return lend(packed.Data, err)
	})
}

//export montgpu_array_import
func montgpu_array_import(call C.montgpu_call, key C.montgpu_public_key, ciphertexts C.montgpu_numbers, encoding C.montgpu_encoding, z *C.montgpu_array) C.montgpu_status {
	return derive(call, key, z, func(ctx context.Context, k *paillier.PublicKey) (io.Closer, error) {
		packed, err := newPacked("ciphertexts", ciphertexts)
		if err != nil {
			return nil, err
		}
		e := paillier.Encoding{
			Kind:     paillier.Kind(encoding.kind),
			Exponent: int(encoding.exponent),
			Bound:    new(big.Int).SetBytes(boundOf(&encoding)),
			Slots:    int(encoding.slots),
			SlotBits: int(encoding.slot_bits),
		}
		if e.Bound.Sign() == 0 {
			e.Bound = nil
		}
		return k.Import(ctx, packed, e)
	})
}

//export montgpu_array_import_pairs
func montgpu_array_import_pairs(call C.montgpu_call, key C.montgpu_public_key, ciphertexts C.montgpu_numbers, exponents address, z *C.montgpu_array) C.montgpu_status {
	return derive(call, key, z, func(ctx context.Context, k *paillier.PublicKey) (io.Closer, error) {
		packed, errCiphertexts := newPacked("ciphertexts", ciphertexts)
		list, errExponents := ints("exponents", exponents, ciphertexts.count)
		if err := cmp.Or(errCiphertexts, errExponents); err != nil {
			return nil, err
		}
		return k.ImportPairs(ctx, packed, list)
	})
}
