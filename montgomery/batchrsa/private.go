package batchrsa

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rsa"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/montgomery"
)

// DecryptOAEP decrypts RSAES-OAEP ciphertexts. opts.Hash must be set.
// A bad ciphertext fails with [rsa.ErrDecryption], whatever is wrong with it.
func (k *PrivateKey) DecryptOAEP(ctx context.Context, ciphertexts [][]byte, opts rsa.OAEPOptions) ([][]byte, error) {
	s, err := k.public.decryptOAEP(opts)
	if err != nil {
		return nil, err
	}
	return k.run(ctx, ciphertexts, s)
}

// DecryptPKCS1v15 decrypts RSAES-PKCS1-v1_5 ciphertexts. A bad one fails with
// [rsa.ErrDecryption].
//
// Warning: whoever can learn which of their ciphertexts fail, from a reply or
// from its timing, can decrypt and sign with this key (Bleichenbacher's attack).
// Use [PrivateKey.DecryptOAEP], or failing that [PrivateKey.DecryptPKCS1v15SessionKeys].
func (k *PrivateKey) DecryptPKCS1v15(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
	return k.run(ctx, ciphertexts, k.public.decryptPKCS1v15())
}

// DecryptPKCS1v15SessionKeys decrypts RSAES-PKCS1-v1_5 ciphertexts of keys that
// are length bytes long. Where the padding or the length is wrong it gives a random
// key, in constant time and with no error. Only a ciphertext that anyone can see
// is bad (empty, too long, or not below the modulus) fails with [rsa.ErrDecryption].
//
// Warning: this protects only a protocol that goes on alike with a right key and
// a random one, and only keys too long to guess: 16 bytes or more.
func (k *PrivateKey) DecryptPKCS1v15SessionKeys(ctx context.Context, ciphertexts [][]byte, length int) ([][]byte, error) {
	s, err := k.public.decryptSessionKey(length)
	if err != nil {
		return nil, err
	}
	return k.run(ctx, ciphertexts, s)
}

// SignPSS signs digests by RSASSA-PSS. opts.Hash must be the hash that made them.
// A digest of the wrong length fails with [ErrInput].
func (k *PrivateKey) SignPSS(ctx context.Context, digests [][]byte, opts rsa.PSSOptions) ([][]byte, error) {
	s, err := k.public.signPSS(opts)
	if err != nil {
		return nil, err
	}
	return k.run(ctx, digests, s)
}

// SignPSSWith is [PrivateKey.SignPSS] under the parameters of a key of type RSA-PSS.
func (k *PrivateKey) SignPSSWith(ctx context.Context, digests [][]byte, parameters PSSParameters) ([][]byte, error) {
	padding, err := k.public.pssWith(parameters)
	if err != nil {
		return nil, err
	}
	return k.run(ctx, digests, scheme{encoder: padding.encoder, decoder: wholeBlock})
}

// SignPKCS1v15 signs digests by RSASSA-PKCS1-v1_5. A digest of the wrong length
// fails with [ErrInput]. A hash of zero signs inputs of any length as they are.
func (k *PrivateKey) SignPKCS1v15(ctx context.Context, digests [][]byte, hash crypto.Hash) ([][]byte, error) {
	s, err := signPKCS1v15(hash)
	if err != nil {
		return nil, err
	}
	return k.run(ctx, digests, s)
}

// Raw returns x^d mod n for each block x, with no padding, as a blind signer
// needs. Blocks are big-endian numbers below n of [PublicKey.Size] bytes; any
// other fails with [ErrInput].
//
// Whoever may call Raw can decrypt and sign anything, so keep its key for that
// one purpose.
func (k *PrivateKey) Raw(ctx context.Context, blocks [][]byte) ([][]byte, error) {
	return k.run(ctx, blocks, k.public.raw())
}

func (k *PrivateKey) run(ctx context.Context, inputs [][]byte, s scheme) ([][]byte, error) {
	k.inUse.RLock()
	defer k.inUse.RUnlock()
	if k.secret == nil {
		return nil, ErrClosed
	}
	raise := func(ctx context.Context, dst, src montgomery.Packed, errs []error) error {
		wrong, err := k.roots(ctx, k.public.job(batch.ModExpSecret, dst, src), engine.DefaultBounds)
		for _, i := range wrong {
			errs[i] = ErrFault
		}
		return err
	}
	wave := func(n int) int { return k.public.engine.RootsWave(k.secret, n) }
	return k.public.run(ctx, inputs, s, operation{raise, wave})
}

// runOne is run for one input, which leaves the garbage collector little to do. It may be gathered within some bounds.
func (k *PrivateKey) runOne(input []byte, s scheme, bounds engine.Bounds) ([]byte, error) {
	k.inUse.RLock()
	defer k.inUse.RUnlock()
	if k.secret == nil {
		return nil, ErrClosed
	}
	space, dst, src := k.public.borrow(1)
	defer space.giveBack()
	if err := s.encoder()(src.Data, input); err != nil {
		return nil, err
	}
	k.public.describe(&space.job, batch.ModExpSecret, dst, src)
	wrong, err := k.roots(context.Background(), &space.job, bounds)
	if err != nil {
		return nil, err
	}
	if len(wrong) > 0 {
		return nil, ErrFault
	}
	result, err := s.decoder()(0, dst.Data)
	return bytes.Clone(result), err
}

// roots is the checked private operation. It returns the items whose
// results do not give back their inputs under the public exponent, and get none.
func (k *PrivateKey) roots(ctx context.Context, job *batch.Job, bounds engine.Bounds) (wrong []int, err error) {
	if err := job.CheckWidths(k.public.engine.Limits()); err != nil {
		return nil, err
	}
	return k.public.engine.Roots(ctx, job, k.secret, bounds)
}
