package paillier

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math/big"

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
	c, packed, err := values.plan(k)
	if err != nil {
		return nil, err
	}
	return k.newArray(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		bare := do.NewVector()
		k.embedValues(do, bare, values, packed, one)
		k.randomize(do, z, bare, random)
	})
}

// plan returns what the encryption of the numbers under a key holds, and where.
func (p Plain) plan(k *PublicKey) (contents, packing, error) {
	e, err := p.encoding(k)
	if err != nil {
		return contents{}, packing{}, err
	}
	items, err := p.items(e)
	return contentsOf(e), k.packing(e, items, false), err
}

// embedValues sets z to the secret ciphertexts of some values times a factor, with no randomness.
func (k *PublicKey) embedValues(do *montgomery.Steps, z *montgomery.Vector, values Plain, packed packing, factor *big.Int) {
	do.Call(func(ctx context.Context) error { return values.load(ctx, z, packed) })
	k.embed(do, z, packed.Bias, factor)
}

// embed takes biased plaintexts u = m + bias to 1 + factor·m·n, which is u·(factor·n) + (1 - bias·factor·n).
func (k *PublicKey) embed(do *montgomery.Steps, z *montgomery.Vector, bias, factor *big.Int) {
	constant, step := do.NewVector(), product(factor, k.n)
	do.Set(constant, montgomery.Ints(step))
	do.Mul(z, z, constant)
	do.Set(constant, montgomery.Ints(new(big.Int).Sub(one, product(bias, step))))
	do.Add(z, z, constant)
}

// randomize sets z to the public vector of x·r^n, with a fresh r for each item.
func (k *PublicKey) randomize(do *montgomery.Steps, z, x *montgomery.Vector, random io.Reader) {
	r := do.NewVector()
	do.Call(func(ctx context.Context) error { return k.draw(ctx, r, x.Len(), random) })
	do.Exp(r, r, montgomery.Ints(k.n))
	do.Mul(r, r, x)
	do.Reveal(z, r)
}

// draw sets z to so many secret numbers that are random modulo n.
func (k *PublicKey) draw(ctx context.Context, z *montgomery.Vector, count int, random io.Reader) error {
	return k.withRandom(ctx, count, random, func(r montgomery.Packed) error { return z.Set(ctx, montgomery.Secret(r)) })
}

// withRandom lends `use` such numbers on the host.
func (k *PublicKey) withRandom(ctx context.Context, count int, random io.Reader, use func(montgomery.Packed) error) error {
	return withSecrets(count, k.randomWidth(), func(r montgomery.Packed) error {
		if err := readRandom(ctx, random, r.Data); err != nil {
			return err
		}
		return use(r)
	})
}

func (k *PublicKey) randomWidth() int { return k.width() + extraRandomBytes }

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
