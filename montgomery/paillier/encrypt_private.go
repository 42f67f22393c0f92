package paillier

import (
	"context"
	"io"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/montgomery"
)

// Encrypt is [PublicKey.Encrypt] for the key holder, who works modulo p² and q² and so takes half the time or less.
// The ciphertexts have the same distribution, and belong to the public half. After a fault of the hardware it returns [ErrFault].
func (k *PrivateKey) Encrypt(ctx context.Context, random io.Reader, values Plain) (*Array, error) {
	if err := k.use(func(*secret) error { return nil }); err != nil {
		return nil, err
	}
	c, packed, err := values.plan(k.public)
	if err != nil {
		return nil, err
	}
	return k.public.newArray(ctx, c, func(do *montgomery.Steps, z *montgomery.Vector) {
		bare, powers := do.NewVector(), do.NewVector()
		// The host prepares the plaintexts while the powers are raised.
		halves := []func(do *montgomery.Steps){
			func(do *montgomery.Steps) { k.public.embedValues(do, bare, values, packed, one) },
			func(do *montgomery.Steps) { k.drawPowers(do, powers, packed.plaintexts(), random) },
		}
		do.Call(func(ctx context.Context) error {
			return parallel.Limited(ctx, len(halves), len(halves), func(ctx context.Context, i int) error { return k.public.square.Chain(ctx, halves[i]) })
		})
		do.Mul(bare, bare, powers)
		do.Reveal(z, bare)
	})
}

// drawPowers sets z to so many random n-th powers, as secrets.
//
// A power that is right modulo one prime alone could give that prime away. Two checks of all at once
// find it: modulo n each power is the r that it was made from, and as a ciphertext each holds 0.
func (k *PrivateKey) drawPowers(do *montgomery.Steps, z *montgomery.Vector, count int, random io.Reader) {
	do.Call(func(ctx context.Context) error {
		return k.public.withRandom(ctx, count, random, func(r montgomery.Packed) error {
			drawn := newTotal(r.Width)
			defer drawn.wipe()
			var adding parallel.Group
			adding.Go(func() {
				for i := range count {
					drawn.add(r.At(i))
				}
			})
			err := k.use(func(s *secret) error {
				return (*ops.Vector)(z).SetByCRT(ctx, batch.Column{Data: r.Data, Width: r.Width}, s.encryption)
			})
			adding.Wait()
			if err != nil {
				return err
			}
			return k.public.checkResidues(ctx, z, drawn)
		})
	})
	do.Call(func(ctx context.Context) error { return k.checkZeros(ctx, z) })
}

// checkResidues returns [ErrFault] unless some numbers add up to a total, modulo n.
func (k *PublicKey) checkResidues(ctx context.Context, x *montgomery.Vector, t total) error {
	return withSecrets(1, 8*len(t.sum), func(total montgomery.Packed) error {
		nat.StoreWords(total.Data, t.sum)
		var equal []bool
		err := k.square.Chain(ctx, func(do *montgomery.Steps) {
			got, want, n := do.NewVector(), do.NewVector(), do.NewVector()
			ownStep(do, got, x, func(ctx context.Context, ring *resident.Ring, x *resident.Value) (*resident.Value, error) {
				return ring.Sum(ctx, x)
			})
			do.Set(want, montgomery.Secret(total))
			do.Set(n, montgomery.Ints(k.n))
			do.Mul(got, got, n)
			do.Mul(want, want, n)
			equal = do.Equal(got, want)
		})
		if err == nil && !equal[0] {
			return ErrFault
		}
		return err
	})
}

// checkZeros returns [ErrFault] unless the product of some ciphertexts decrypts to 0.
func (k *PrivateKey) checkZeros(ctx context.Context, x *montgomery.Vector) error {
	return k.public.square.Chain(ctx, func(do *montgomery.Steps) {
		all := &Array{key: k.public, vector: do.NewVector()}
		do.Product(all.vector, x)
		do.Call(func(ctx context.Context) error {
			return k.checkPlaintext(ctx, all, new(big.Int), newTotal(k.public.width()))
		})
	})
}
