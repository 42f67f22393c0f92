package batchrsa

import (
	"context"
	"crypto"
	"crypto/rsa"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// The shortest and the longest modulus, in bits.
const (
	MinKeyBits = 1024
	MaxKeyBits = 16384
)

var one = big.NewInt(1)

// exponentiator is the part of [montgomery.Engine] that keys use.
type exponentiator interface {
	ModExpPacked(ctx context.Context, dst, x, y, m montgomery.Packed) error
	ModExpSecret(ctx context.Context, dst, x, y, m montgomery.Packed) error
}

// PublicKey encrypts and verifies in batches. It is safe for concurrent use.
type PublicKey struct {
	engine exponentiator
	n, e   montgomery.Packed
	bits   int
}

// NewPublicKey copies a key for use on an engine, which stays the caller's to close.
func NewPublicKey(engine *montgomery.Engine, key *rsa.PublicKey) (*PublicKey, error) {
	if key == nil {
		return nil, fmt.Errorf("%w: it is nil", ErrKey)
	}
	return NewPublicKeyFromModulus(engine, key.N, big.NewInt(int64(key.E)))
}

// NewPublicKeyFromModulus is [NewPublicKey] for any odd exponent from 3 to n-2.
func NewPublicKeyFromModulus(engine *montgomery.Engine, n, e *big.Int) (*PublicKey, error) {
	switch {
	case engine == nil:
		return nil, fmt.Errorf("%w: the engine is nil", montgomery.ErrInvalid)
	case n == nil || n.Sign() <= 0 || n.Bit(0) == 0:
		return nil, fmt.Errorf("%w: the modulus is not a positive odd number", ErrKey)
	case n.BitLen() < MinKeyBits || n.BitLen() > MaxKeyBits:
		return nil, fmt.Errorf("%w: the modulus has %d bits, outside %d to %d", ErrKey, n.BitLen(), MinKeyBits, MaxKeyBits)
	case e == nil || e.Cmp(one) <= 0 || e.Cmp(n) >= 0 || e.Bit(0) == 0:
		return nil, fmt.Errorf("%w: the public exponent is not an odd number between 1 and the modulus", ErrKey)
	}
	return &PublicKey{engine, pack(n, byteLen(n)), pack(e, byteLen(e)), n.BitLen()}, nil
}

func pack(x *big.Int, width int) montgomery.Packed {
	return montgomery.Packed{Data: x.FillBytes(make([]byte, width)), Width: width}
}

// Size returns the length in bytes of the modulus, and so of a ciphertext, a
// signature or a raw block.
func (k *PublicKey) Size() int { return k.n.Width }

// EncryptOAEP encrypts messages by RSAES-OAEP. opts.Hash must be set.
// A message that does not fit fails with [rsa.ErrMessageTooLong].
func (k *PublicKey) EncryptOAEP(ctx context.Context, messages [][]byte, opts rsa.OAEPOptions) ([][]byte, error) {
	padding, err := k.oaep(opts)
	if err != nil {
		return nil, err
	}
	return k.run(ctx, messages, scheme{padding.encoder, wholeBlock}, k.raiseSecret)
}

// EncryptPKCS1v15 encrypts messages by RSAES-PKCS1-v1_5. A message that does not
// fit fails with [rsa.ErrMessageTooLong].
//
// It is for old protocols only: see [PrivateKey.DecryptPKCS1v15].
func (k *PublicKey) EncryptPKCS1v15(ctx context.Context, messages [][]byte) ([][]byte, error) {
	return k.run(ctx, messages, scheme{stateless[encoder](padPKCS1v15), wholeBlock}, k.raiseSecret)
}

// VerifyPSS checks that signatures[i] is an RSASSA-PSS signature of digests[i],
// for every i. opts.Hash must be set. It returns nil only if all are good.
// A [*montgomery.BatchError] lists the bad ones, with [rsa.ErrVerification];
// after any other error none has been verified.
func (k *PublicKey) VerifyPSS(ctx context.Context, digests, signatures [][]byte, opts rsa.PSSOptions) error {
	padding, err := k.pss(opts)
	if err != nil {
		return err
	}
	return k.verify(ctx, digests, signatures, padding.verifier)
}

// VerifyPKCS1v15 is [PublicKey.VerifyPSS] for RSASSA-PKCS1-v1_5. A hash of zero
// means that the digests were signed as they are.
func (k *PublicKey) VerifyPKCS1v15(ctx context.Context, digests, signatures [][]byte, hash crypto.Hash) error {
	padding, err := newDigestInfo(hash)
	if err != nil {
		return err
	}
	return k.verify(ctx, digests, signatures, padding.verifier)
}

// verifier reports whether a block is a padding of a digest. It may change the block.
type verifier func(block, digest []byte) bool

func (k *PublicKey) verify(ctx context.Context, digests, signatures [][]byte, newVerifier func() verifier) error {
	if len(digests) != len(signatures) {
		return fmt.Errorf("%w: %d digests for %d signatures", montgomery.ErrInvalid, len(digests), len(signatures))
	}
	decoder := func() decoder {
		good := newVerifier()
		return func(i int, block []byte) ([]byte, error) {
			if !good(block, digests[i]) {
				return nil, rsa.ErrVerification
			}
			return nil, nil
		}
	}
	_, err := k.run(ctx, signatures, scheme{k.number(k.Size(), rsa.ErrVerification), decoder}, k.raise)
	return err
}

// Raw returns x^e mod n for each block x, with no padding, in constant time.
// Blocks are big-endian numbers below n of [PublicKey.Size] bytes; any other
// fails with [ErrInput].
func (k *PublicKey) Raw(ctx context.Context, blocks [][]byte) ([][]byte, error) {
	return k.run(ctx, blocks, k.raw(), k.raiseSecret)
}

var errBlock = fmt.Errorf("%w: a block must be a number below the modulus, and as long as the modulus", ErrInput)

func (k *PublicKey) raw() scheme { return scheme{k.number(k.Size(), errBlock), wholeBlock} }

// ciphertext takes a short ciphertext for one that has lost its leading zeros,
// as crypto/rsa and OpenSSL do.
func (k *PublicKey) ciphertext() func() encoder { return k.number(1, rsa.ErrDecryption) }

// number takes inputs as they are, if they are below the modulus and have at
// least the given length.
func (k *PublicKey) number(shortest int, refusal error) func() encoder {
	return stateless[encoder](func(block, input []byte) error {
		if len(input) < shortest || len(input) > len(block) {
			return refusal
		}
		copy(block[len(block)-len(input):], input)
		if !less(block, k.n.Data) {
			return refusal
		}
		return nil
	})
}

func (k *PublicKey) raise(ctx context.Context, dst, src montgomery.Packed, _ []error) error {
	return wholeCall(k.engine.ModExpPacked(ctx, dst, src, k.e, k.n))
}

func (k *PublicKey) raiseSecret(ctx context.Context, dst, src montgomery.Packed, _ []error) error {
	return wholeCall(k.engine.ModExpSecret(ctx, dst, src, k.e, k.n))
}
