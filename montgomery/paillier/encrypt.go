package paillier

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// extraRandomBytes brings a random number's residue within 2^-128 of uniform.
const extraRandomBytes = 16

// Encrypt returns the ciphertext (1 + m·n)·r^n mod n² of each plaintext m, with a fresh r
// from random. A nil random means [rand.Reader].
func (k *PublicKey) Encrypt(ctx context.Context, random io.Reader, values Plain) (*Array, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	e, err := values.encoding(k)
	if err != nil {
		return nil, err
	}
	return k.newArray(ctx, e, func(do *montgomery.Steps, z *montgomery.Vector) {
		bare := k.embed(do, values, e.layout(), one)
		k.randomize(do, z, bare, random)
	})
}

// embed returns the secret vector of 1 + factor·m·n for the plaintexts m: their ciphertexts with no randomness.
// For a biased plaintext u = m + bias, that is u·(factor·n) + (1 - bias·factor·n).
func (k *PublicKey) embed(do *montgomery.Steps, values Plain, layout *fixed.Layout, factor *big.Int) *montgomery.Vector {
	z, constant := do.NewVector(), do.NewVector()
	do.Call(func(ctx context.Context) error { return values.load(ctx, z, layout) })
	step := new(big.Int).Mul(factor, k.n)
	do.Set(constant, montgomery.Ints(step))
	do.Mul(z, z, constant)
	do.Set(constant, montgomery.Ints(new(big.Int).Sub(one, new(big.Int).Mul(layout.Bias, step))))
	do.Add(z, z, constant)
	return z
}

// randomize sets z to the public vector of x·r^n, with a fresh r for each item.
func (k *PublicKey) randomize(do *montgomery.Steps, z, x *montgomery.Vector, random io.Reader) {
	r := do.NewVector()
	do.Call(func(ctx context.Context) error {
		drawn, wipe := borrowSecret(x.Len(), k.width()+extraRandomBytes)
		defer wipe()
		if err := readRandom(ctx, random, drawn.Data); err != nil {
			return err
		}
		return r.Set(ctx, montgomery.Secret(drawn))
	})
	do.Exp(r, r, montgomery.Ints(k.n))
	do.Mul(r, r, x)
	do.Reveal(z, r)
}

// readRandom fills dst. Only the system's source is known to be safe for all cores at once.
func readRandom(ctx context.Context, random io.Reader, dst []byte) error {
	if random == nil || random == rand.Reader {
		return parallel.For(ctx, len(dst), bytesAtOnce, func(lo, hi int) { rand.Read(dst[lo:hi]) })
	}
	if _, err := io.ReadFull(random, dst); err != nil {
		return fmt.Errorf("reading randomness: %w", err)
	}
	return ctx.Err()
}
