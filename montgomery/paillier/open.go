package paillier

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// open writes each plaintext of a, plus a bias, modulo n. It reports the items c
// for which c^(p-1) is not 1 modulo p, or likewise for q. Those have no plaintext.
func (k *PrivateKey) open(ctx context.Context, dst montgomery.Packed, a *Array, bias *big.Int) (notUnit []bool, err error) {
	err = k.use(func(s *secret) error {
		public := k.public
		if err := public.checkOwns(a); err != nil {
			return err
		}
		shift := new(big.Int).Mul(bias, public.n)
		ciphertexts := newPacked(dst.Len(), public.square.Width())
		err := a.key.square.Chain(ctx, func(do *montgomery.Steps) {
			biased := do.NewVector()
			do.Set(biased, montgomery.Ints(shift.Add(shift, one)))
			do.Mul(biased, a.vector, biased)
			do.Bytes(biased, ciphertexts)
		})
		if err == nil {
			notUnit, err = plaintexts(ctx, public.engine, s.crt, dst, ciphertexts)
		}
		return err
	})
	return notUnit, err
}

func plaintexts(ctx context.Context, engine *montgomery.Engine, key *batch.Paillier, dst, ciphertexts montgomery.Packed) ([]bool, error) {
	packed := func(c batch.Column) montgomery.Packed { return montgomery.Packed{Data: c.Data, Width: c.Width} }
	var powers [2]montgomery.Packed
	for j, square := range key.Squares {
		powers[j] = newPacked(dst.Len(), square.Width)
		defer clear(powers[j].Data)
		if err := engine.ModExpSecret(ctx, powers[j], ciphertexts, packed(key.Exponents[j]), packed(square)); err != nil {
			return nil, err
		}
	}
	notUnit, n := make([]bool, dst.Len()), key.Quotients[0].Words()
	return notUnit, parallel.For(ctx, dst.Len(), grain, func() func(lo, hi int) {
		words := make([]uint64, 3*n+key.Recombine.ScratchWords())
		return func(lo, hi int) {
			defer clear(words)
			for i := lo; i < hi; i++ {
				var inexact uint64
				for j, quotient := range key.Quotients {
					u := words[j*n:][:2*n]
					nat.LoadWords(u, powers[j].At(i))
					inexact |= quotient.Apply(u)
				}
				key.Recombine.Apply(dst.At(i), words[:2*n], words[3*n:])
				notUnit[i] = inexact != 0
			}
		}
	})
}
