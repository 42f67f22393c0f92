package paillier

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// DecryptFloats returns the float64 nearest to each value, in constant time. A packed array gives the slots of
// its first item, then those of the second, and so on.
//
// A failed item is NaN, and is listed in a [*montgomery.BatchError]: with [ErrCiphertext] if it is no
// ciphertext, and with [ErrOverflow] if its value is outside the array's bound or the result's type.
func (k *PrivateKey) DecryptFloats(ctx context.Context, a *Array) ([]float64, error) {
	return decrypt(ctx, k, a, toFloats)
}

// DecryptInts is [PrivateKey.DecryptFloats] for an array whose exponent is 0. A failed item is 0.
func (k *PrivateKey) DecryptInts(ctx context.Context, a *Array) ([]int64, error) {
	return decrypt(ctx, k, a, toInts)
}

// DecryptUints is [PrivateKey.DecryptInts] for values that are not negative.
func (k *PrivateKey) DecryptUints(ctx context.Context, a *Array) ([]uint64, error) {
	return decrypt(ctx, k, a, toUints)
}

// DecryptBigInts is [PrivateKey.DecryptInts] for values of any size. A failed item is nil.
// Making a [big.Int] takes a time that shows its sign and length.
func (k *PrivateKey) DecryptBigInts(ctx context.Context, a *Array) ([]*big.Int, error) {
	return decrypt(ctx, k, a, toBigInts)
}

func decrypt[T value](ctx context.Context, k *PrivateKey, a *Array, to conversion[T]) ([]T, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	packed := a.packing()
	return to.decode(ctx, packed, a.key.scheme().Width(), func(plaintexts montgomery.Packed) ([]bool, error) {
		return k.open(ctx, plaintexts, a, packed.Bias)
	})
}

// open is [scheme.Private.Decrypt] for an array. A plaintext that is wrong modulo one prime is almost surely
// outside a guarded range, and so will be withheld. Those of a wider range need a check of their own.
func (k *PrivateKey) open(ctx context.Context, dst montgomery.Packed, a *Array, bias *big.Int) (notUnit []bool, err error) {
	err = k.use(func(s *scheme.Secret) error {
		if err := k.public.checkOwns(a); err != nil {
			return err
		}
		// The secrets stay in their own engine.
		host := a.key
		if host.engine != k.public.engine {
			host = k.public
		}
		private := scheme.Private{Public: host.scheme(), Secret: s}
		return host.square.Chain(ctx, func(do *montgomery.Steps) {
			ciphertexts := host.operand(do, a, one)
			do.Call(func(ctx context.Context) (err error) {
				notUnit, err = private.Decrypt(ctx, dst, ciphertexts, bias)
				if err != nil || a.contents.Bound.Cmp(host.guarded) <= 0 {
					return err
				}
				return private.CheckDecryption(ctx, dst, ciphertexts, bias, notUnit)
			})
		})
	})
	return notUnit, err
}
