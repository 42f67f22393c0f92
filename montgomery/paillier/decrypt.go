package paillier

import (
	"context"
	"fmt"
	"math"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// DecryptFloats returns the float64 nearest to each value, in constant time. A packed array gives the slots of
// its first ciphertext, then those of the second, and so on.
//
// A failed item is NaN, and is listed in a [*montgomery.BatchError]: with [ErrCiphertext] if it is no
// ciphertext, and with [ErrOverflow] if its value is outside the array's bound or the result's type.
func (k *PrivateKey) DecryptFloats(ctx context.Context, a *Array) ([]float64, error) {
	return decrypt(ctx, k, a, "float64", math.NaN(), func(x *fixed.Number) (float64, bool) { return x.Float(4 * a.encoding.Exponent) })
}

// DecryptInts is [PrivateKey.DecryptFloats] for an array whose exponent is 0. A failed item is 0.
func (k *PrivateKey) DecryptInts(ctx context.Context, a *Array) ([]int64, error) {
	return decryptIntegers(ctx, k, a, "int64", (*fixed.Number).Int64)
}

// DecryptUints is [PrivateKey.DecryptInts] for values that are not negative.
func (k *PrivateKey) DecryptUints(ctx context.Context, a *Array) ([]uint64, error) {
	return decryptIntegers(ctx, k, a, "uint64", (*fixed.Number).Uint64)
}

// DecryptBigInts is [PrivateKey.DecryptInts] for values of any size. A failed item is nil.
// Making a [big.Int] takes a time that shows its sign and length.
func (k *PrivateKey) DecryptBigInts(ctx context.Context, a *Array) ([]*big.Int, error) {
	return decryptIntegers(ctx, k, a, "big.Int", func(x *fixed.Number) (*big.Int, bool) { return x.Big(new(big.Int)), true })
}

func decryptIntegers[T int64 | uint64 | *big.Int](ctx context.Context, k *PrivateKey, a *Array, name string, convert func(*fixed.Number) (T, bool)) ([]T, error) {
	if a != nil && a.encoding.Exponent != 0 {
		return nil, fmt.Errorf("%w: the array holds floats with the exponent %d, and not integers", montgomery.ErrInvalid, a.encoding.Exponent)
	}
	var zero T
	return decrypt(ctx, k, a, name, zero, convert)
}

// decrypt converts each value to the type with that name, and gives `failed` for those that have none.
// If one slot of a plaintext is outside the bound, all are withheld: a plaintext that
// is right modulo one prime and wrong modulo the other would give the key away.
func decrypt[T float64 | int64 | uint64 | *big.Int](ctx context.Context, k *PrivateKey, a *Array, name string, failed T,
	convert func(*fixed.Number) (T, bool),
) ([]T, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	layout := a.encoding.layout()
	plaintexts, wipe := borrowSecret(a.Len(), a.key.width())
	defer wipe()
	notUnit, err := k.open(ctx, plaintexts, a, layout.Bias)
	if err != nil {
		return nil, err
	}

	var bad failures
	tooLarge := fmt.Errorf("%w: the value does not fit %s", ErrOverflow, name)
	values := make([]T, plaintexts.Len()*layout.Slots)
	err = parallel.ForWorkers(ctx, plaintexts.Len(), grain, func() func(lo, hi int) {
		c := layout.NewCodec(plaintexts.Width)
		return func(lo, hi int) {
			defer c.Wipe()
			for item := lo; item < hi; item++ {
				inRange := c.Unpack(plaintexts.At(item))
				for slot := range c.Numbers {
					i := item*layout.Slots + slot
					value, fits := convert(&c.Numbers[slot])
					values[i] = failed
					switch {
					case notUnit[item]:
						bad.add(i, errNotUnit)
					case !inRange:
						bad.add(i, errOutside)
					case !fits:
						bad.add(i, tooLarge)
					default:
						values[i] = value
					}
				}
			}
		}
	})
	if err != nil {
		clear(values)
		return nil, err
	}
	return values, bad.err()
}

// open writes each plaintext of a, plus a bias, modulo n. It reports the items c
// for which c^(p-1) is not 1 modulo p, or likewise for q. Those have no plaintext.
func (k *PrivateKey) open(ctx context.Context, dst montgomery.Packed, a *Array, bias *big.Int) (notUnit []bool, err error) {
	err = k.use(func(s *secret) error {
		if err := k.public.checkOwns(a); err != nil {
			return err
		}
		// The secrets stay in their own engine.
		host := a.key
		if host.engine != k.public.engine {
			host = k.public
		}
		factor := new(big.Int).Mul(bias, host.n)
		factor.Add(factor, one)
		return host.square.Chain(ctx, func(do *montgomery.Steps) {
			ciphertexts := (*ops.Vector)(host.operand(do, a, one))
			do.Call(func(ctx context.Context) (err error) {
				notUnit, err = ciphertexts.Decrypt(ctx, batch.Column{Data: dst.Data, Width: dst.Width}, factor, s.crt)
				return err
			})
		})
	})
	return notUnit, err
}
