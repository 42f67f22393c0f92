package main

// #include "exports.h"
import "C"

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

//export montgpu_encrypt
func montgpu_encrypt(call C.montgpu_call, key C.montgpu_public_key, values C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return encrypt[*paillier.PublicKey](call, key, values, z)
}

//export montgpu_private_encrypt
func montgpu_private_encrypt(call C.montgpu_call, key C.montgpu_private_key, values C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return encrypt[*paillier.PrivateKey](call, key, values, z)
}

// An encrypter is either half of a key.
type encrypter interface {
	io.Closer
	Encrypt(context.Context, io.Reader, paillier.Plain) (*paillier.Array, error)
}

func encrypt[Key encrypter](call C.montgpu_call, key C.montgpu_handle, values C.montgpu_plain, z *C.montgpu_array) C.montgpu_status {
	return derive(call, key, z, func(ctx context.Context, k Key) (io.Closer, error) {
		plain, err := newPlain(values)
		if err != nil {
			return nil, err
		}
		return k.Encrypt(ctx, nil, plain)
	})
}

//export montgpu_decrypt
func montgpu_decrypt(call C.montgpu_call, key C.montgpu_private_key, array C.montgpu_array, values C.montgpu_results) C.montgpu_status {
	return use(call, key, func(ctx context.Context, k *paillier.PrivateKey) error {
		a, err := lookUpArray(array)
		if err != nil {
			return err
		}
		d := decoders[*paillier.Array]{k.DecryptFloats, k.DecryptInts, k.DecryptUints, k.DecryptBigInts}
		return d.write(ctx, values, a, extentOf(a))
	})
}

// mask is a montgpu_mask, which may outlive the array that it hides.
type mask struct {
	*paillier.Mask
	hidden extent
}

//export montgpu_array_mask
func montgpu_array_mask(call C.montgpu_call, array C.montgpu_array, secret *C.montgpu_mask, masked *C.montgpu_array) C.montgpu_status {
	if secret != nil {
		*secret = 0
	}
	return derive(call, array, masked, func(ctx context.Context, a *paillier.Array) (io.Closer, error) {
		if secret == nil {
			return nil, errNoResult
		}
		z, m, err := a.Mask(ctx, nil)
		if err == nil {
			*secret = newHandle(mask{m, extentOf(a)})
		}
		return z, err
	})
}

//export montgpu_mask_remove
func montgpu_mask_remove(call C.montgpu_call, secret C.montgpu_mask, opened C.montgpu_numbers, values C.montgpu_results) C.montgpu_status {
	return use(call, secret, func(ctx context.Context, m mask) error {
		numbers, err := newColumn("opened", opened)
		if err != nil {
			return err
		}
		integers, err := numbers.ints()
		if err != nil {
			return err
		}
		d := decoders[[]*big.Int]{m.RemoveFloats, m.RemoveInts, m.RemoveUints, m.RemoveBigInts}
		return d.write(ctx, values, integers, m.hidden)
	})
}

// extent is how many values an array has, and the most bits of each.
type extent struct{ values, bits int }

func extentOf(a *paillier.Array) extent {
	e := a.Encoding()
	return extent{values: a.Len() * max(e.Slots, 1), bits: e.Bound.BitLen()}
}

// decoders give the plain values of a source, in each type that C can ask for.
type decoders[Source any] struct {
	floats  func(context.Context, Source) ([]float64, error)
	ints    func(context.Context, Source) ([]int64, error)
	uints   func(context.Context, Source) ([]uint64, error)
	bigInts func(context.Context, Source) ([]*big.Int, error)
}

func (d decoders[Source]) write(ctx context.Context, z C.montgpu_results, source Source, size extent) error {
	switch z.format {
	case C.MONTGPU_FLOAT:
		return decodeInto(ctx, z, d.floats, source, size.values)
	case C.MONTGPU_INT:
		return decodeInto(ctx, z, d.ints, source, size.values)
	case C.MONTGPU_UINT:
		return decodeInto(ctx, z, d.uints, source, size.values)
	}
	dst, err := newColumn("values", C.montgpu_numbers(z))
	if err != nil {
		return err
	}
	if !dst.signed || 8*dst.Width <= size.bits {
		return fmt.Errorf("%w: big values must be MONTGPU_SIGNED, and of more than %d bits", montgomery.ErrInvalid, size.bits)
	}
	if err := dst.checkRoom(); err != nil {
		return err
	}
	return dst.store(d.bigInts(ctx, source))
}

func decodeInto[T, Source any](ctx context.Context, z C.montgpu_results, decode func(context.Context, Source) ([]T, error), source Source, count int) error {
	dst, err := results[T](z, count)
	if err != nil {
		return err
	}
	values, err := decode(ctx, source)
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
