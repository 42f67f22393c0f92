package soak

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/big"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

// paillierExtraBytes is how many more than a key's length Encrypt reads for each r.
const paillierExtraBytes = 16

var paillierInts = paillier.Encoding{Kind: paillier.Int}

type paillierKey struct {
	bigref.Paillier
	// mask is r^n for one r. Its powers serve as the randomness of inputs.
	mask *big.Int
}

func (d *draw) paillierKey() paillierKey {
	size := d.size(1024, 2048)
	return d.keys.paillier.get(size, func() paillierKey {
		k := d.oracle.Paillier(d.prime(size/2, 0), d.prime(size/2, 1))
		return paillierKey{k, k.Encrypt(new(big.Int), big.NewInt(2))}
	})
}

// plaintexts returns values of either sign and any length.
func (d *draw) plaintexts(n int) []int64 {
	return times(n, func(int) int64 { return int64(d.Uint64()) >> d.IntN(64) })
}

func (d *draw) ciphertexts(k paillierKey, values []int64) []*big.Int {
	return times(len(values), func(i int) *big.Int {
		randomness := d.oracle.ModExp(k.mask, d.numbers.Uniform(16), k.Square)
		return d.oracle.ModMul(k.Encrypt(big.NewInt(values[i]), nil), randomness, k.Square)
	})
}

// paillierCall returns the call that makes an array under a public key, and exports it as it is.
func (d *draw) paillierCall(k paillierKey, count int, compute func(context.Context, *paillier.PublicKey) (*paillier.Array, error), want func() []*big.Int) call {
	run := func(ctx context.Context) (got results, err error) {
		key, err := paillier.NewPublicKey(ctx, d.engine.Arithmetic, k.N)
		if err != nil {
			return got, err
		}
		array, err := compute(ctx, key)
		if err == nil {
			got.packed, err = array.Ciphertexts(ctx, paillier.Export{KeepRandomness: true})
		}
		return got, afterClosing(err, key.Close())
	}
	return call{shape: describe(count, k.Square.BitLen()), count: count, run: run, want: want}
}

// paillierEncrypt supplies randomness that repeats as the values do, so every ciphertext is known.
func paillierEncrypt(d *draw) call {
	k := d.paillierKey()
	shape := montgomery.Shape{ModulusBits: k.Square.BitLen(), ExponentBits: k.N.BitLen(), OneModulus: true, SquareModulus: true}
	count := d.vectorLength(d.count(shape))
	values := d.plaintexts(d.period(count, shape))
	r := times(len(values), func(int) *big.Int { return d.numbers.Uniform(k.N.BitLen() + 8*paillierExtraBytes) })
	random, plain := repeatPacked(r, count).Data, paillier.Ints(repeat(values, count))
	compute := func(ctx context.Context, key *paillier.PublicKey) (*paillier.Array, error) {
		return key.Encrypt(ctx, bytes.NewReader(random), plain)
	}
	return d.paillierCall(k, count, compute, func() []*big.Int {
		return times(len(values), func(i int) *big.Int { return k.Encrypt(big.NewInt(values[i]), r[i]) })
	})
}

func paillierAdd(d *draw) call {
	k := d.paillierKey()
	count := d.vectorLength(d.cheapCount(2*k.N.BitLen(), 4))
	period := d.period(count, montgomery.Shape{ModulusBits: k.Square.BitLen()})
	x, y := d.ciphertexts(k, d.plaintexts(period)), d.ciphertexts(k, d.plaintexts(period))
	xs, ys := repeatPacked(x, count), repeatPacked(y, count)
	compute := func(ctx context.Context, key *paillier.PublicKey) (*paillier.Array, error) {
		a, err := key.Import(ctx, xs, paillierInts)
		if err != nil {
			return nil, err
		}
		b, err := key.Import(ctx, ys, paillierInts)
		if err != nil {
			return nil, err
		}
		return a.Add(ctx, b)
	}
	return d.paillierCall(k, count, compute, func() []*big.Int {
		return times(period, func(i int) *big.Int { return d.oracle.ModMul(x[i], y[i], k.Square) })
	})
}

func paillierHistogram(d *draw) call {
	k := d.paillierKey()
	items := d.vectorLength(d.cheapCount(2*k.N.BitLen(), 4))
	x, g := d.ciphertexts(k, d.plaintexts(productPeriod)), d.groups(items)
	xs := repeatPacked(x, items)
	compute := func(ctx context.Context, key *paillier.PublicKey) (*paillier.Array, error) {
		a, err := key.Import(ctx, xs, paillierInts)
		if err != nil {
			return nil, err
		}
		return a.SumByGroup(ctx, g)
	}
	return d.paillierCall(k, g.Columns*g.Count, compute, func() []*big.Int { return d.groupProducts(g, x, k.Square) })
}

// paillierDecrypt gives its values in two's complement.
func paillierDecrypt(d *draw) call {
	k := d.paillierKey()
	size := k.N.BitLen()
	count := d.vectorLength(d.count(montgomery.Shape{Operation: montgomery.OpModExpSecret, Count: 2, ModulusBits: size, ExponentBits: size / 2, OneModulus: true}))
	values := d.plaintexts(d.period(count, montgomery.Shape{ModulusBits: 2 * size}))
	ciphertexts := repeatPacked(d.ciphertexts(k, values), count)
	return call{
		shape: describe(count, 2*size),
		count: count,
		run: func(ctx context.Context) (results, error) {
			key, err := paillier.NewPrivateKey(ctx, d.engine.Arithmetic, k.P, k.Q)
			if err != nil {
				return results{}, err
			}
			var decrypted []int64
			array, err := key.Public().Import(ctx, ciphertexts, paillierInts)
			if err == nil {
				decrypted, err = key.DecryptInts(ctx, array)
			}
			got := zeros(len(decrypted), 8)
			for i, value := range decrypted {
				binary.BigEndian.PutUint64(got.At(i), uint64(value))
			}
			return results{packed: got}, afterClosing(err, key.Public().Close(), key.Close())
		},
		want: func() []*big.Int {
			return times(len(values), func(i int) *big.Int { return new(big.Int).SetUint64(uint64(values[i])) })
		},
	}
}
