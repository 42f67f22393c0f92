package paillier

import (
	"context"
	"io"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// Encrypt returns the ciphertext (1 + m·n)·r^n mod n² of each plaintext m, with a fresh r
// from random. A nil random means [crypto/rand.Reader].
func (k *PublicKey) Encrypt(ctx context.Context, random io.Reader, values Plain) (*Array, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	return k.encryptBy(ctx, k.scheme(), random, values)
}

// Encrypt is [PublicKey.Encrypt] for the key holder, who works modulo p² and q² and so takes about half the time.
// The ciphertexts have the same distribution, and belong to the public half. After a fault of the hardware it returns [ErrFault].
func (k *PrivateKey) Encrypt(ctx context.Context, random io.Reader, values Plain) (a *Array, err error) {
	err = k.use(func(s *scheme.Secret) error {
		a, err = k.public.encryptBy(ctx, scheme.Private{Public: k.public.scheme(), Secret: s}, random, values)
		return err
	})
	return a, err
}

// encrypter is either half of a key.
type encrypter interface {
	Encrypt(do *montgomery.Steps, z *montgomery.Vector, m scheme.Plaintexts, random io.Reader)
}

func (k *PublicKey) encryptBy(ctx context.Context, half encrypter, random io.Reader, values Plain) (*Array, error) {
	e, err := values.encoding(k)
	if err != nil {
		return nil, err
	}
	items, err := values.items(e)
	if err != nil {
		return nil, err
	}
	plaintexts := values.plaintexts(k.packing(e, items, false))
	return k.newArray(ctx, contentsOf(e), func(do *montgomery.Steps, z *montgomery.Vector) { half.Encrypt(do, z, plaintexts, random) })
}
