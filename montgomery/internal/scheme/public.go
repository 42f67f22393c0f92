// Package scheme is Paillier's scheme on vectors, with g = n + 1, for keys of any size. Its plaintexts are
// bytes, and its ciphertexts vectors modulo n². Package paillier checks the keys, and gives the numbers their meaning.
package scheme

import (
	"context"
	"io"
	"math/big"

	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
)

// ExtraRandomBytes brings a random number's residue within 2^-128 of uniform.
const ExtraRandomBytes = 16

var one = big.NewInt(1)

// Public is a modulus N, with its Square where the ciphertexts stay.
type Public struct {
	N      *big.Int
	Square *montgomery.Modulus
}

// Width returns the length of n in bytes.
func (k Public) Width() int { return round.DivUp(k.N.BitLen(), 8) }

// Plaintexts is Count secret numbers m. Write fills in each m + Bias, which is not negative, in Width bytes.
type Plaintexts struct {
	Count, Width int
	Bias         *big.Int
	Write        func(ctx context.Context, dst montgomery.Packed) error
}

// Encrypt sets z to the public vector of (1 + m·n)·r^n, with a fresh r for each m. A nil random means the system's.
func (k Public) Encrypt(do *montgomery.Steps, z *montgomery.Vector, m Plaintexts, random io.Reader) {
	k.encrypt(do, z, m, func(do *montgomery.Steps, powers *montgomery.Vector) { k.DrawPowers(do, powers, m.Count, random) })
}

func (k Public) encrypt(do *montgomery.Steps, z *montgomery.Vector, m Plaintexts, drawPowers func(*montgomery.Steps, *montgomery.Vector)) {
	bare, powers := do.NewVector(), do.NewVector()
	k.SideBySide(do, m.Count,
		func(do *montgomery.Steps) { k.Embed(do, bare, m, one) },
		func(do *montgomery.Steps) { drawPowers(do, powers) })
	revealProduct(do, z, bare, powers)
}

// SideBySide runs chains on so many items at once, so that the host's part of one overlaps the GPU's part
// of another. The first error cancels the rest. On a few items they run in order instead.
func (k Public) SideBySide(do *montgomery.Steps, items int, chains ...func(do *montgomery.Steps)) {
	const fewestItems = 256
	atOnce := 1
	if items >= fewestItems {
		atOnce = len(chains)
	}
	do.Call(func(ctx context.Context) error {
		return parallel.Limited(ctx, len(chains), atOnce, func(ctx context.Context, i int) error { return k.Square.Chain(ctx, chains[i]) })
	})
}

// Embed sets z to the secret vector of 1 + factor·m·n: ciphertexts with no randomness.
// For u = m + bias, that is u·(factor·n) + (1 - bias·factor·n).
func (k Public) Embed(do *montgomery.Steps, z *montgomery.Vector, m Plaintexts, factor *big.Int) {
	do.Call(func(ctx context.Context) error {
		return WithSecrets(m.Count, m.Width, func(u montgomery.Packed) error {
			if err := m.Write(ctx, u); err != nil {
				return err
			}
			return z.Set(ctx, montgomery.Secret(u))
		})
	})
	step := new(big.Int).Mul(factor, k.N)
	start := new(big.Int).Sub(one, new(big.Int).Mul(m.Bias, step))
	Run(do, z, z, func(ctx context.Context, ring *resident.Ring, u *resident.Value) (*resident.Value, error) {
		return ring.MulAdd(ctx, u, step, start)
	})
}

// Randomize sets z to the public vector of x·r^n, with a fresh r for each item.
func (k Public) Randomize(do *montgomery.Steps, z, x *montgomery.Vector, random io.Reader) {
	powers := do.NewVector()
	k.DrawPowers(do, powers, x.Len(), random)
	revealProduct(do, z, x, powers)
}

// revealProduct is Mul and Reveal in one step, for vectors of one length.
func revealProduct(do *montgomery.Steps, z, x, y *montgomery.Vector) {
	step := func(ctx context.Context, ring *resident.Ring, operands []*resident.Value) (*resident.Value, error) {
		return ring.RevealProduct(ctx, operands[0], operands[1])
	}
	do.Call(func(ctx context.Context) error {
		return (*ops.Vector)(z).Compute(ctx, step, (*ops.Vector)(x), (*ops.Vector)(y))
	})
}

// DrawPowers sets z to the secret vector of so many random n-th powers.
func (k Public) DrawPowers(do *montgomery.Steps, z *montgomery.Vector, count int, random io.Reader) {
	do.Call(func(ctx context.Context) error {
		return WithSecrets(count, k.Width()+ExtraRandomBytes, func(r montgomery.Packed) error {
			if err := ReadRandom(ctx, random, r.Data); err != nil {
				return err
			}
			return z.Set(ctx, montgomery.Secret(r))
		})
	})
	do.Exp(z, z, montgomery.Ints(k.N))
}

// Algorithm makes a value from another. It is one that package montgomery does not export.
type Algorithm func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error)

// Run is the step that sets z to what an algorithm makes of x.
func Run(do *montgomery.Steps, z, x *montgomery.Vector, f Algorithm) {
	step := func(ctx context.Context, ring *resident.Ring, operands []*resident.Value) (*resident.Value, error) {
		return f(ctx, ring, operands[0])
	}
	do.Call(func(ctx context.Context) error { return (*ops.Vector)(z).Compute(ctx, step, (*ops.Vector)(x)) })
}
