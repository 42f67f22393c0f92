package paillier

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/montgomery"
)

// Array is a sequence of ciphertexts under one key, which stay in its engine. It never changes:
// each operation returns a new array, which the caller closes. It is safe for concurrent use.
//
// An operand of one item applies to every item; otherwise operands must be equally long.
// An item of a packed array is a ciphertext, and an operation applies to all its slots alike.
type Array struct {
	key      *PublicKey
	vector   *montgomery.Vector
	encoding Encoding
	shape    []int
	// computed says that the ciphertexts' randomness may show what they were made from.
	computed bool
}

// newArray returns the array of the ciphertexts that some steps leave in z.
func (k *PublicKey) newArray(ctx context.Context, e Encoding, steps func(do *montgomery.Steps, z *montgomery.Vector)) (*Array, error) {
	e, err := k.settle(e)
	if err != nil {
		return nil, err
	}
	z := k.square.NewVector()
	err = k.square.Chain(ctx, func(do *montgomery.Steps) {
		steps(do, z)
		do.Call(func(context.Context) error { return asCiphertextErrors(z.Err()) })
	})
	if err != nil {
		return nil, cmp.Or(err, z.Close())
	}
	return &Array{key: k, vector: z, encoding: e, shape: []int{z.Len()}}, nil
}

// compute is newArray for what is made from other ciphertexts.
func (k *PublicKey) compute(ctx context.Context, e Encoding, steps func(do *montgomery.Steps, z *montgomery.Vector)) (*Array, error) {
	a, err := k.newArray(ctx, e, steps)
	if err == nil {
		a.computed = true
	}
	return a, err
}

// checkArrays checks that some arrays are open, and have one key.
func checkArrays(arrays ...*Array) error {
	for _, a := range arrays {
		if a == nil || a.key == nil {
			return errNoArray
		}
		if err := arrays[0].key.checkOwns(a); err != nil {
			return err
		}
		if err := a.vector.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (k *PublicKey) checkOwns(a *Array) error {
	if !k.Equal(a.key) {
		return fmt.Errorf("%w: %v, and not %v", ErrMixedKeys, a.key, k)
	}
	return nil
}

// operand returns a's ciphertexts as a vector of k's, with their plaintexts times a factor.
// Those of another copy of the key come by way of the host.
func (k *PublicKey) operand(do *montgomery.Steps, a *Array, factor *big.Int) *montgomery.Vector {
	v := a.vector
	if a.key != k {
		ciphertexts := newPacked(a.Len(), k.square.Width())
		do.Bytes(v, ciphertexts)
		v = do.NewVector()
		do.Set(v, montgomery.Public(ciphertexts))
	}
	if factor.Cmp(one) == 0 {
		return v
	}
	scaled := do.NewVector()
	do.Exp(scaled, v, montgomery.Ints(factor))
	return scaled
}

// Len returns the number of ciphertexts, or 0 if the array is closed.
func (a *Array) Len() int { return a.vector.Len() }

// Shape returns the [Export.Shape] of an array that was read from its byte form, and otherwise its length.
func (a *Array) Shape() []int { return slices.Clone(a.shape) }

// Key returns the key that owns the array.
func (a *Array) Key() *PublicKey { return a.key }

// Encoding returns what the array's plaintexts mean.
func (a *Array) Encoding() Encoding {
	e := a.encoding
	e.Bound = new(big.Int).Set(e.Bound)
	return e
}

// Close frees the array's memory. Closing again, or closing a nil array, does nothing.
func (a *Array) Close() error {
	if a == nil {
		return nil
	}
	return a.vector.Close()
}

// Gather returns the items that the indices name, in their order.
func (a *Array) Gather(ctx context.Context, indices []int) (*Array, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	return a.key.compute(ctx, a.encoding, func(do *montgomery.Steps, z *montgomery.Vector) { do.Gather(z, a.vector, indices) })
}

// Join returns the items of one or more arrays, one array after another, at the lowest of their exponents.
func Join(ctx context.Context, arrays ...*Array) (*Array, error) {
	if len(arrays) == 0 {
		return nil, fmt.Errorf("%w: there is no array to join", montgomery.ErrInvalid)
	}
	if err := checkArrays(arrays...); err != nil {
		return nil, err
	}
	k, encodings := arrays[0].key, make([]Encoding, len(arrays))
	for i, a := range arrays {
		encodings[i] = a.encoding
	}
	e, factors, err := k.common(larger, encodings...)
	if err != nil {
		return nil, err
	}
	return k.compute(ctx, e, func(do *montgomery.Steps, z *montgomery.Vector) {
		parts := make([]*montgomery.Vector, len(arrays))
		for i, a := range arrays {
			parts[i] = k.operand(do, a, factors[i])
		}
		do.Join(z, parts...)
	})
}
