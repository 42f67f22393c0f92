package main

// #include "exports.h"
import "C"

import (
	"context"
	"io"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

//export montgpu_private_key_generate
func montgpu_private_key_generate(call C.montgpu_call, engine C.montgpu_engine, bits C.int64_t, public *C.montgpu_public_key, private *C.montgpu_private_key) C.montgpu_status {
	return deriveKeys(call, engine, public, private, func(ctx context.Context, e *montgomery.Engine) (*paillier.PrivateKey, error) {
		return paillier.GenerateKey(ctx, e, nil, int(bits))
	})
}

//export montgpu_private_key_open
func montgpu_private_key_open(call C.montgpu_call, engine C.montgpu_engine, primes C.montgpu_numbers, public *C.montgpu_public_key, private *C.montgpu_private_key) C.montgpu_status {
	return deriveKeys(call, engine, public, private, func(ctx context.Context, e *montgomery.Engine) (*paillier.PrivateKey, error) {
		factors, err := newInts("primes", primes, 2)
		if err != nil {
			return nil, err
		}
		defer nat.WipeInts(factors...)
		return paillier.NewPrivateKey(ctx, e, factors[0], factors[1])
	})
}

//export montgpu_private_key_parse
func montgpu_private_key_parse(call C.montgpu_call, engine C.montgpu_engine, jwk address, size C.size_t, public *C.montgpu_public_key, private *C.montgpu_private_key) C.montgpu_status {
	return deriveKeys(call, engine, public, private, func(ctx context.Context, e *montgomery.Engine) (*paillier.PrivateKey, error) {
		text, err := view[byte]("jwk", jwk, size)
		if err != nil {
			return nil, err
		}
		return paillier.ParsePrivateKey(ctx, e, text)
	})
}

//export montgpu_private_key_on
func montgpu_private_key_on(call C.montgpu_call, key C.montgpu_private_key, device C.int64_t, public *C.montgpu_public_key, private *C.montgpu_private_key) C.montgpu_status {
	return deriveKeys(call, key, public, private, func(ctx context.Context, k *paillier.PrivateKey) (*paillier.PrivateKey, error) {
		return k.On(ctx, int(device))
	})
}

// deriveKeys is derive for a private key, whose public half gets a handle too.
func deriveKeys[T io.Closer](call C.montgpu_call, from C.montgpu_handle, public *C.montgpu_public_key, private *C.montgpu_private_key,
	f func(context.Context, T) (*paillier.PrivateKey, error),
) C.montgpu_status {
	if public != nil {
		*public = 0
	}
	return derive(call, from, private, func(ctx context.Context, source T) (io.Closer, error) {
		if public == nil {
			return nil, errNoResult
		}
		key, err := f(ctx, source)
		if err == nil {
			*public = newHandle(key.Public())
		}
		return key, err
	})
}

//export montgpu_private_key_jwk
func montgpu_private_key_jwk(call C.montgpu_call, key C.montgpu_private_key, jwk *C.montgpu_bytes) C.montgpu_status {
	return derive(call, key, jwk, func(_ context.Context, k *paillier.PrivateKey) (io.Closer, error) { return lend(k.JWK()) })
}

//export montgpu_private_key_primes
func montgpu_private_key_primes(call C.montgpu_call, key C.montgpu_private_key, primes *C.montgpu_bytes) C.montgpu_status {
	return derive(call, key, primes, func(_ context.Context, k *paillier.PrivateKey) (io.Closer, error) {
		p, q, err := k.Primes()
		if err != nil {
			return nil, err
		}
		defer nat.WipeInts(p, q)
		width := (max(p.BitLen(), q.BitLen()) + 7) / 8
		both := column{Packed: montgomery.Packed{Data: make([]byte, 2*width), Width: width}}
		both.set(0, p)
		both.set(1, q)
		return lend(both.Data, nil)
	})
}

//export montgpu_public_key_open
func montgpu_public_key_open(call C.montgpu_call, engine C.montgpu_engine, n C.montgpu_numbers, key *C.montgpu_public_key) C.montgpu_status {
	return derive(call, engine, key, func(ctx context.Context, e *montgomery.Engine) (io.Closer, error) {
		modulus, err := newInts("n", n, 1)
		if err != nil {
			return nil, err
		}
		return paillier.NewPublicKey(ctx, e, modulus[0])
	})
}

//export montgpu_public_key_parse
func montgpu_public_key_parse(call C.montgpu_call, engine C.montgpu_engine, jwk address, size C.size_t, key *C.montgpu_public_key) C.montgpu_status {
	return derive(call, engine, key, func(ctx context.Context, e *montgomery.Engine) (io.Closer, error) {
		text, err := view[byte]("jwk", jwk, size)
		if err != nil {
			return nil, err
		}
		return paillier.ParsePublicKey(ctx, e, text)
	})
}

//export montgpu_public_key_jwk
func montgpu_public_key_jwk(call C.montgpu_call, key C.montgpu_public_key, jwk *C.montgpu_bytes) C.montgpu_status {
	return derive(call, key, jwk, func(_ context.Context, k *paillier.PublicKey) (io.Closer, error) { return lend(k.JWK()) })
}

//export montgpu_public_key_modulus
func montgpu_public_key_modulus(call C.montgpu_call, key C.montgpu_public_key, n *C.montgpu_bytes) C.montgpu_status {
	return derive(call, key, n, func(_ context.Context, k *paillier.PublicKey) (io.Closer, error) { return lend(k.N().Bytes(), nil) })
}

//export montgpu_public_key_on
func montgpu_public_key_on(call C.montgpu_call, key C.montgpu_public_key, device C.int64_t, z *C.montgpu_public_key) C.montgpu_status {
	return derive(call, key, z, func(ctx context.Context, k *paillier.PublicKey) (io.Closer, error) { return k.On(ctx, int(device)) })
}

//export montgpu_public_key_device
func montgpu_public_key_device(call C.montgpu_call, key C.montgpu_public_key, device *C.int64_t) C.montgpu_status {
	return use(call, key, func(_ context.Context, k *paillier.PublicKey) error {
		if device == nil {
			return errNoResult
		}
		index, onGPU := k.Device()
		if !onGPU {
			index = -1
		}
		*device = C.int64_t(index)
		return nil
	})
}
