package main

// #include "exports.h"
import "C"

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

//export montgpu_encrypt
func montgpu_encrypt(call C.montgpu_call, key C.montgpu_public_key, values C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return derive(call, key, z, func(ctx context.Context, k *paillier.PublicKey) (io.Closer, error) {
		plain, err := newPlain(values)
		if err != nil {
			return nil, err
		}
		return k.Encrypt(ctx, nil, plain)
	})
}

func newPlain(from C.montgpu_plain) (paillier.Plain, error) {
	const known = C.MONTGPU_WITH_EXPONENT | C.MONTGPU_WITH_BITS | C.MONTGPU_PACKED | C.MONTGPU_FULL_WIDTH
	if err := checkFlags(from.flags, known); err != nil {
		return paillier.Plain{}, err
	}
	plain, err := plainValues(from.values, from.flags&C.MONTGPU_FULL_WIDTH != 0)
	if from.flags&C.MONTGPU_WITH_EXPONENT != 0 {
		plain = plain.WithExponent(int(from.exponent))
	}
	if from.flags&C.MONTGPU_WITH_BITS != 0 {
		plain = plain.WithBits(int(from.bits))
	}
	if from.flags&C.MONTGPU_PACKED != 0 {
		plain = plain.Packed(int(from.slots), int(from.headroom))
	}
	return plain, err
}

func checkFlags(flags, known C.int64_t) error {
	if flags&^known != 0 {
		return fmt.Errorf("%w: unknown flags %#x", montgomery.ErrInvalid, flags&^known)
	}
	return nil
}

func plainValues(n C.montgpu_numbers, fullWidth bool) (paillier.Plain, error) {
	if read := machineTypes[machineType{n.format, n.width}]; read != nil && !fullWidth {
		return read(n)
	}
	values, err := newColumn("values, if full width or of no machine type,", n)
	if err != nil {
		return paillier.Plain{}, err
	}
	if fullWidth {
		return paillier.FullWidthInts(values.ints()), nil
	}
	return paillier.BigInts(values.ints()), nil
}

type machineType struct {
	format C.int64_t
	width  C.size_t
}

var machineTypes = map[machineType]func(C.montgpu_numbers) (paillier.Plain, error){
	{C.MONTGPU_UINT, 1}:  reader(paillier.Ints[uint8]),
	{C.MONTGPU_UINT, 2}:  reader(paillier.Ints[uint16]),
	{C.MONTGPU_UINT, 4}:  reader(paillier.Ints[uint32]),
	{C.MONTGPU_UINT, 8}:  reader(paillier.Ints[uint64]),
	{C.MONTGPU_INT, 1}:   reader(paillier.Ints[int8]),
	{C.MONTGPU_INT, 2}:   reader(paillier.Ints[int16]),
	{C.MONTGPU_INT, 4}:   reader(paillier.Ints[int32]),
	{C.MONTGPU_INT, 8}:   reader(paillier.Ints[int64]),
	{C.MONTGPU_FLOAT, 4}: reader(paillier.Floats[float32]),
	{C.MONTGPU_FLOAT, 8}: reader(paillier.Floats[float64]),
}

func reader[T any](plain func([]T) paillier.Plain) func(C.montgpu_numbers) (paillier.Plain, error) {
	return func(n C.montgpu_numbers) (paillier.Plain, error) {
		values, err := view[T]("values", n.data, n.count)
		return plain(values), err
	}
}

//export montgpu_decrypt
func montgpu_decrypt(call C.montgpu_call, key C.montgpu_private_key, array C.montgpu_array, values C.montgpu_results) C.montgpu_status {
	return use(call, key, func(ctx context.Context, k *paillier.PrivateKey) error {
		a, err := lookUpArray(array)
		if err != nil {
			return err
		}
		switch values.format {
		case C.MONTGPU_FLOAT:
			return decryptInto(ctx, k.DecryptFloats, a, values)
		case C.MONTGPU_INT:
			return decryptInto(ctx, k.DecryptInts, a, values)
		case C.MONTGPU_UINT:
			return decryptInto(ctx, k.DecryptUints, a, values)
		}
		dst, err := newColumn("values", C.montgpu_numbers(values))
		if err != nil {
			return err
		}
		if bits := a.Encoding().Bound.BitLen(); !dst.signed || 8*dst.Width <= bits {
			return fmt.Errorf("%w: big values must be MONTGPU_SIGNED, and of more than %d bits", montgomery.ErrInvalid, bits)
		}
		return dst.store(k.DecryptBigInts(ctx, a))
	})
}

func decryptInto[T any](ctx context.Context, decrypt func(context.Context, *paillier.Array) ([]T, error), a *paillier.Array, z C.montgpu_results) error {
	dst, err := results[T](z, a.Len()*max(a.Encoding().Slots, 1))
	if err != nil {
		return err
	}
	values, err := decrypt(ctx, a)
	copy(dst, values)
	clear(values)
	return err
}

// lookUpArray refuses an array whose owner is closed, which would otherwise pass for an empty one.
func lookUpArray(handle C.montgpu_array) (*paillier.Array, error) {
	a, err := lookUp[*paillier.Array](handle)
	if err == nil && a.Len() == 0 && !slices.Contains(a.Shape(), 0) {
		return nil, montgomery.ErrClosed
	}
	return a, err
}
