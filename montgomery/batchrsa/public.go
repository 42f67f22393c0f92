package batchrsa

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rsa"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/montgomery"
)

// The shortest and the longest modulus, in bits.
const (
	MinKeyBits = 1024
	MaxKeyBits = 16384
)

var one = big.NewInt(1)

// core is the part of an [ops.Engine] that keys use.
type core interface {
	Limits() batch.Limits
	Run(ctx context.Context, job *batch.Job) ([]batch.Failure, error)
	Roots(ctx context.Context, job *batch.Job, key *batch.CRT, bounds engine.Bounds) (wrong []int, err error)
	RootsWave(key *batch.CRT, n int) int
}

func coreOf(e *montgomery.Engine) core { return (*ops.Engine)(e) }

// PublicKey encrypts and verifies in batches. It is safe for concurrent use.
type PublicKey struct {
	engine core
	n, e   batch.Column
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
	return &PublicKey{coreOf(engine), pack(n), pack(e), n.BitLen()}, nil
}

func pack(x *big.Int) batch.Column { return batch.PackOne(x, (x.BitLen()+7)/8) }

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
	return k.run(ctx, messages, scheme{encoder: padding.encoder, decoder: wholeBlock}, operation{raise: k.raiseSecret})
}

// EncryptPKCS1v15 encrypts messages by RSAES-PKCS1-v1_5. A message that does not
// fit fails with [rsa.ErrMessageTooLong].
//
// It is for old protocols only: see [PrivateKey.DecryptPKCS1v15].
func (k *PublicKey) EncryptPKCS1v15(ctx context.Context, messages [][]byte) ([][]byte, error) {
	return k.run(ctx, messages, scheme{encoder: stateless[encoder](padPKCS1v15), decoder: wholeBlock}, operation{raise: k.raiseSecret})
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

// VerifyPSSWith is [PublicKey.VerifyPSS] under the parameters of a key of type RSA-PSS.
func (k *PublicKey) VerifyPSSWith(ctx context.Context, digests, signatures [][]byte, parameters PSSParameters) error {
	padding, err := k.pssWith(parameters)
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
	_, err := k.run(ctx, signatures, k.onNumbers(k.Size(), publicLess, rsa.ErrVerification, decoder), operation{raise: k.raise})
	return err
}

// Raw returns x^e mod n for each block x, with no padding, in constant time.
// Blocks are big-endian numbers below n of [PublicKey.Size] bytes; any other
// fails with [ErrInput].
func (k *PublicKey) Raw(ctx context.Context, blocks [][]byte) ([][]byte, error) {
	return k.run(ctx, blocks, k.raw(), operation{raise: k.raiseSecret})
}

var errBlock = fmt.Errorf("%w: a block must be a number below the modulus, and as long as the modulus", ErrInput)

func (k *PublicKey) raw() scheme { return k.onNumbers(k.Size(), less, errBlock, wholeBlock) }

// onCiphertexts takes a short ciphertext for one that has lost its leading zeros,
// as crypto/rsa and OpenSSL do.
func (k *PublicKey) onCiphertexts(decoder func() decoder) scheme {
	return k.onNumbers(1, publicLess, rsa.ErrDecryption, decoder)
}

// onNumbers takes inputs as they are, if they are below the modulus and have at
// least the given length.
func (k *PublicKey) onNumbers(shortest int, isBelow func(x, y []byte) bool, refusal error, decoder func() decoder) scheme {
	encode := func(block, input []byte) error {
		if len(input) < shortest || len(input) > len(block) {
			return refusal
		}
		copy(block[len(block)-len(input):], input)
		if !isBelow(block, k.n.Data) {
			return refusal
		}
		return nil
	}
	return scheme{encoder: stateless[encoder](encode), decoder: decoder, encodeGrain: copyGrain}
}

func (k *PublicKey) raise(ctx context.Context, dst, src montgomery.Packed, _ []error) error {
	return k.do(ctx, k.job(batch.ModExp, dst, src))
}

func (k *PublicKey) raiseSecret(ctx context.Context, dst, src montgomery.Packed, _ []error) error {
	return k.do(ctx, k.job(batch.ModExpSecret, dst, src))
}

// job raises the numbers of src to the public exponent.
func (k *PublicKey) job(op batch.Op, dst, src montgomery.Packed) *batch.Job {
	job := new(batch.Job)
	k.describe(job, op, dst, src)
	return job
}

func (k *PublicKey) describe(job *batch.Job, op batch.Op, dst, src montgomery.Packed) {
	*job = batch.Job{Op: op, Public: batch.Public{Exponent: true, Modulus: true}, X: column(src), Y: k.e, M: k.n, Out: column(dst)}
}

func column(p montgomery.Packed) batch.Column { return batch.Column{Data: p.Data, Width: p.Width} }

// do runs a job. If any item fails, the whole job does, since only the key can be the cause.
func (k *PublicKey) do(ctx context.Context, job *batch.Job) error {
	if err := job.CheckWidths(k.engine.Limits()); err != nil {
		return err
	}
	failures, err := k.engine.Run(ctx, job)
	if len(failures) > 0 {
		return failures[0].Err
	}
	return err
}

// publicLess is [less] for ciphertexts and signatures, which are no secret. It nearly always stops at the first byte.
func publicLess(x, y []byte) bool { return bytes.Compare(x, y) < 0 }

// less reports whether x < y, for big-endian numbers of one length, in constant time.
func less(x, y []byte) bool {
	var borrow uint64
	at := len(x)
	for ; at >= 8; at -= 8 {
		_, borrow = bits.Sub64(binary.BigEndian.Uint64(x[at-8:]), binary.BigEndian.Uint64(y[at-8:]), borrow)
	}
	for ; at > 0; at-- {
		_, borrow = bits.Sub64(uint64(x[at-1]), uint64(y[at-1]), borrow)
	}
	return borrow == 1
}
