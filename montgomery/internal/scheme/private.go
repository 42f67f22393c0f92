package scheme

import (
	"context"
	"io"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/montgomery"
)

// Secret is the primes of a key, prepared for the Chinese remainder theorem.
type Secret struct {
	P, Q       *big.Int
	Decryption *batch.Paillier
	Encryption *batch.CRT
}

// NewSecret copies two distinct odd primes. It takes variable time.
func NewSecret(p, q *big.Int) *Secret {
	width := round.DivUp(new(big.Int).Mul(p, q).BitLen(), 8)
	return &Secret{
		P:          new(big.Int).Set(p),
		Q:          new(big.Int).Set(q),
		Decryption: batch.NewPaillier(p, q),
		Encryption: batch.NewPaillierEncryption(p, q, width+ExtraRandomBytes),
	}
}

// Wipe overwrites the secret with zeros.
func (s *Secret) Wipe() {
	nat.WipeInts(s.P, s.Q)
	s.Decryption.Wipe()
	s.Encryption.Wipe()
}

// Private is a key with its secret.
type Private struct {
	Public
	Secret *Secret
}

// Decrypt writes each plaintext of x, plus a bias below n, modulo n. It reports the items c
// for which c^(p-1) is not 1 modulo p, or likewise for q. Those have no plaintext.
func (k Private) Decrypt(ctx context.Context, dst montgomery.Packed, x *montgomery.Vector, bias *big.Int) (notUnit []bool, err error) {
	factor := new(big.Int).Mul(bias, k.N)
	factor.Add(factor, one)
	return (*ops.Vector)(x).Decrypt(ctx, batch.Column{Data: dst.Data, Width: dst.Width}, factor, k.Secret.Decryption)
}

// Encrypt is [Public.Encrypt] with other powers of the same distribution.
func (k Private) Encrypt(do *montgomery.Steps, z *montgomery.Vector, m Plaintexts, random io.Reader) {
	k.encrypt(do, z, m, func(do *montgomery.Steps, powers *montgomery.Vector) { k.DrawPowers(do, powers, m.Count, random) })
}

// DrawPowers is [Public.DrawPowers] by the Chinese remainder theorem.
//
// A power that is right modulo one prime alone could give that prime away. Two checks of all at once
// find it: modulo n each power is the r that it was made from, and as a ciphertext each holds 0.
func (k Private) DrawPowers(do *montgomery.Steps, z *montgomery.Vector, count int, random io.Reader) {
	drawn := newTotal(k.Width() + ExtraRandomBytes)
	defer drawn.wipe()
	do.Call(func(ctx context.Context) error {
		return WithSecrets(count, k.Width()+ExtraRandomBytes, func(r montgomery.Packed) error {
			d := &drawing{random: random, r: r, total: drawn}
			return (*ops.Vector)(z).SetByCRT(ctx, batch.Column{Data: r.Data, Width: r.Width}, d.upTo, k.Secret.Encryption)
		})
	})
	k.checkResidues(do, z, drawn)
	all := do.NewVector()
	do.Product(all, z)
	k.checkPlaintext(do, all, new(big.Int), newTotal(k.Width()))
}

// drawing fills r with random numbers as they are needed, so that the GPU need not wait for all of them. It also adds them up.
type drawing struct {
	random io.Reader
	r      montgomery.Packed
	total  total

	mu   sync.Mutex
	done int
	err  error
}

// upTo returns when so many are there.
func (d *drawing) upTo(ctx context.Context, count int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err != nil || count <= d.done {
		return d.err
	}
	d.err = ReadRandom(ctx, d.random, d.r.Data[d.done*d.r.Width:count*d.r.Width])
	for ; d.done < count; d.done++ {
		d.total.add(d.r.At(d.done))
	}
	return d.err
}
