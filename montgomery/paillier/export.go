package paillier

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/montgomery"
)

// Export says how an array leaves the engine. Its zero value is the safe one.
//
// The result of any operation on arrays is multiplied by fresh randomness each time that it is exported.
// Otherwise an empty bin would be the number 1, and a sum would show what was added.
type Export struct {
	// Random is the source of that randomness. Nil means [crypto/rand.Reader].
	Random io.Reader
	// KeepRandomness declines it, and saves the time of an encryption.
	// It is for an array that goes to storage, or to the same party's other machines.
	// The byte form records that, so the array still gets fresh randomness at a later export.
	KeepRandomness bool
	// Shape is stored in the byte form, for programs that give an array several dimensions.
	// Its product is the array's length. Nil means [Array.Shape].
	Shape []int
}

// Ciphertexts returns the array's ciphertexts, as wide as n². With its [Array.Encoding]
// they are all that [PublicKey.Import] needs, and with its exponent they are python-paillier's numbers.
func (a *Array) Ciphertexts(ctx context.Context, how Export) (montgomery.Packed, error) {
	if err := checkArrays(a); err != nil {
		return montgomery.Packed{}, err
	}
	ciphertexts := newPacked(a.Len(), a.key.square.Width())
	if err := a.export(ctx, ciphertexts, how); err != nil {
		return montgomery.Packed{}, err
	}
	return ciphertexts, nil
}

func (a *Array) export(ctx context.Context, dst montgomery.Packed, how Export) error {
	return a.key.square.Chain(ctx, func(do *montgomery.Steps) {
		v := a.vector
		if a.computed && !how.KeepRandomness {
			v = do.NewVector()
			a.key.randomize(do, v, a.vector, how.Random)
		}
		do.Bytes(v, dst)
	})
}

// Import returns the array of some ciphertexts. One that is not below n² fails with [ErrCiphertext].
// Nothing in a ciphertext names its key or its encoding: the byte form does.
func (k *PublicKey) Import(ctx context.Context, ciphertexts montgomery.Packed, e Encoding) (*Array, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	e, err := k.checkEncoding(e)
	if err != nil {
		return nil, err
	}
	return k.newArray(ctx, e, func(do *montgomery.Steps, z *montgomery.Vector) { do.SetInRange(z, montgomery.Public(ciphertexts)) })
}

// ImportPairs is [PublicKey.Import] for python-paillier's numbers, each a ciphertext and an exponent.
// The array has the lowest of the exponents. Its kind is [Int] if all are 0, and otherwise [Float].
func (k *PublicKey) ImportPairs(ctx context.Context, ciphertexts montgomery.Packed, exponents []int) (*Array, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	if len(exponents) != ciphertexts.Len() {
		return nil, fmt.Errorf("%w: there are %d exponents for %d ciphertexts", montgomery.ErrInvalid, len(exponents), ciphertexts.Len())
	}
	lowest, highest := 0, 0
	if len(exponents) > 0 {
		lowest, highest = slices.Min(exponents), slices.Max(exponents)
	}
	switch {
	case lowest < -MaxExponent || highest > MaxExponent:
		return nil, fmt.Errorf("%w: the exponents, from %d to %d, are outside ±%d", montgomery.ErrInvalid, lowest, highest, MaxExponent)
	case lowest == 0 && highest == 0:
		return k.Import(ctx, ciphertexts, Encoding{Kind: Int})
	case lowest == highest:
		return k.Import(ctx, ciphertexts, Encoding{Kind: Float, Exponent: lowest})
	}

	factorOf := map[int]*big.Int{}
	factors := make([]*big.Int, len(exponents))
	for i, exponent := range exponents {
		if factorOf[exponent] == nil {
			factor, err := k.scale(exponent, lowest)
			if err != nil {
				return nil, err
			}
			factorOf[exponent] = factor
		}
		factors[i] = factorOf[exponent]
	}
	return k.compute(ctx, Encoding{Kind: Float, Exponent: lowest, Bound: k.guarded}, func(do *montgomery.Steps, z *montgomery.Vector) {
		do.SetInRange(z, montgomery.Public(ciphertexts))
		do.Exp(z, z, montgomery.Ints(factors...))
	})
}
