package paillier

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/montgomery"
)

// Export says how an array leaves the engine. Its zero value is the safe one.
//
// An imported array, and the result of any operation on arrays, is multiplied by fresh randomness each time that it is exported.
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

// Ciphertexts returns the array's ciphertexts, as wide as n²: [Array.CiphertextsPerItem] for each item. With its
// [Array.Encoding] they are all that [PublicKey.Import] needs, and with its exponent they are python-paillier's numbers.
func (a *Array) Ciphertexts(ctx context.Context, how Export) (montgomery.Packed, error) {
	if err := checkOperands(a); err != nil {
		return montgomery.Packed{}, err
	}
	ciphertexts, err := newPacked(a.vector.Len(), a.key.square.Width())
	if err == nil {
		err = a.export(ctx, ciphertexts, how)
	}
	if err != nil {
		return montgomery.Packed{}, err
	}
	return ciphertexts, nil
}

func (a *Array) export(ctx context.Context, dst montgomery.Packed, how Export) error {
	return a.key.square.Chain(ctx, func(do *montgomery.Steps) {
		v := a.vector
		if a.computed && !how.KeepRandomness {
			v = do.NewVector()
			a.key.scheme().Randomize(do, v, a.vector, how.Random)
		}
		do.Bytes(v, dst)
	})
}

// Import returns the array of some ciphertexts. One that is not below n² fails with [ErrCiphertext].
// Nothing in a ciphertext names its key or its encoding, or says whether it was computed:
// so the array gets fresh randomness when it is exported.
func (k *PublicKey) Import(ctx context.Context, ciphertexts montgomery.Packed, e Encoding) (*Array, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	c, err := k.checkEncoding(e)
	if err != nil {
		return nil, err
	}
	if parts := k.parts(e); ciphertexts.Len()%parts != 0 {
		return nil, fmt.Errorf("%w: %d ciphertexts are no whole number of items of %d", montgomery.ErrInvalid, ciphertexts.Len(), parts)
	}
	return k.load(ctx, c, ciphertexts)
}

func (k *PublicKey) load(ctx context.Context, c contents, ciphertexts montgomery.Packed) (*Array, error) {
	return k.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) { do.SetInRange(z, montgomery.Public(ciphertexts)) })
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
	factors, err := memory.Make[*big.Int](len(exponents))
	if err != nil {
		return nil, err
	}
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
	c := contentsOf(Encoding{Kind: Float, Exponent: lowest, Bound: k.guarded})
	return k.compute(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		do.SetInRange(z, montgomery.Public(ciphertexts))
		do.Exp(z, z, montgomery.Ints(factors...))
	})
}
