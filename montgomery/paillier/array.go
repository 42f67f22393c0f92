package paillier

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/montgomery"
)

// Array is a sequence of encrypted items under one key, which stay in its engine. It never changes: each operation
// returns a new array. Close it to free its memory at once. It is safe for concurrent use.
//
// An operand of one item applies to every item; otherwise operands must be equally long.
// An item of a packed array has several values, its slots, and an operation applies to all of them alike.
type Array struct {
	key *PublicKey
	// vector has the ciphertexts of the first item, then those of the second, and so on, unless the array is compressed.
	vector   *montgomery.Vector
	contents contents
	// The product of the shape is the number of items.
	shape []int
	// computed says that the ciphertexts' randomness may show what they were made from.
	computed   bool
	compressed bool
}

// newArray returns the array of the ciphertexts that some steps leave in z.
func (k *PublicKey) newArray(ctx context.Context, c contents, steps func(do *montgomery.Steps, z *montgomery.Vector)) (*Array, error) {
	c, err := k.settle(c)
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
	return &Array{key: k, vector: z, contents: c, shape: []int{z.Len() / k.parts(c.Encoding)}}, nil
}

// compute is newArray for what is not freshly encrypted.
func (k *PublicKey) compute(ctx context.Context, c contents, steps func(do *montgomery.Steps, z *montgomery.Vector)) (*Array, error) {
	a, err := k.newArray(ctx, c, steps)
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

// checkOperands also checks that each item has ciphertexts of its own.
func checkOperands(arrays ...*Array) error {
	if err := checkArrays(arrays...); err != nil {
		return err
	}
	if slices.ContainsFunc(arrays, func(a *Array) bool { return a.compressed }) {
		return errCompressed
	}
	return nil
}

func (k *PublicKey) checkOwns(a *Array) error {
	if !k.Equal(a.key) {
		return fmt.Errorf("%w: %v, and not %v", ErrMixedKeys, a.key, k)
	}
	return nil
}

func newPacked(count, width int) (montgomery.Packed, error) {
	data, err := memory.Make[byte](count * width)
	return montgomery.Packed{Data: data, Width: width}, err
}

// operand returns a's ciphertexts as a vector of k's, with their plaintexts times a factor.
// Those of another copy of the key come by way of the host.
func (k *PublicKey) operand(do *montgomery.Steps, a *Array, factor *big.Int) *montgomery.Vector {
	v := a.vector
	if a.key != k {
		v = do.NewVector()
		do.Call(func(ctx context.Context) error {
			ciphertexts, err := newPacked(a.vector.Len(), k.square.Width())
			if err == nil {
				err = a.vector.Bytes(ctx, ciphertexts)
			}
			if err != nil {
				return err
			}
			return v.Set(ctx, montgomery.Public(ciphertexts))
		})
	}
	if factor.Cmp(one) == 0 {
		return v
	}
	scaled := do.NewVector()
	do.Exp(scaled, v, montgomery.Ints(factor))
	return scaled
}

func (a *Array) packing() packing { return a.key.packing(a.contents.Encoding, a.Len(), a.compressed) }

// Len returns the number of items, or 0 if the array is closed.
func (a *Array) Len() int {
	if a.vector.Len() == 0 {
		return 0
	}
	return countOf(a.shape...)
}

// CiphertextsPerItem returns 1, unless an item has more slots than fit a ciphertext.
func (a *Array) CiphertextsPerItem() int { return a.key.parts(a.contents.Encoding) }

// Shape returns the [Export.Shape] of an array that was read from its byte form, and otherwise its length.
func (a *Array) Shape() []int { return slices.Clone(a.shape) }

// Key returns the key that owns the array.
func (a *Array) Key() *PublicKey { return a.key }

// Encoding returns what the array's plaintexts mean.
func (a *Array) Encoding() Encoding {
	e := a.contents.Encoding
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
