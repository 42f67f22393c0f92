package batchrsa

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"fmt"

	"github.com/montgpu/montgpu/montgomery"
)

// pss is EMSA-PSS (RFC 8017, 9.1). Without its mask an encoding is
//
//	00 ... 00 | 01 | salt | hash of (eight zeros, digest, salt) | BC
//
// where everything before the hash is called the data. It has one bit less than
// the modulus, and so may be a byte shorter than a block.
type pss struct {
	hash, maskHash      crypto.Hash
	length              int  // of an encoding, in bytes
	topBits             byte // the bits of its first byte that it may use
	salt                int  // the salt's length
	leastSalt, mostSalt int  // the lengths that verification accepts
}

const pssTrailer = 0xbc

var pssZeros [8]byte

// PSSParameters are those that a key of type RSA-PSS may carry (RFC 4055), and that
// [rsa.PSSOptions] cannot express. Both hashes must be set.
type PSSParameters struct {
	Hash, MGFHash crypto.Hash
	// SaltLength is that of a new signature, and the least that verification accepts. It may be 0.
	SaltLength int
}

func (k *PublicKey) pssWith(parameters PSSParameters) (pss, error) {
	if err := cmp.Or(checkHash(parameters.Hash), checkHash(parameters.MGFHash)); err != nil {
		return pss{}, err
	}
	bits := k.bits - 1
	p := pss{hash: parameters.Hash, maskHash: parameters.MGFHash, length: (bits + 7) / 8, topBits: 0xff >> (-bits & 7)}
	p.salt, p.leastSalt = parameters.SaltLength, parameters.SaltLength
	p.mostSalt = p.length - p.hash.Size() - 2
	if p.salt < 0 || p.salt > p.mostSalt {
		return pss{}, fmt.Errorf("%w: a salt of %d bytes, where a key of %d bits with %v has room for %d", montgomery.ErrInvalid, p.salt, k.bits, p.hash, p.mostSalt)
	}
	return p, nil
}

func (k *PublicKey) pss(opts rsa.PSSOptions) (pss, error) {
	if opts.SaltLength == rsa.PSSSaltLengthEqualsHash && opts.Hash.Available() {
		opts.SaltLength = opts.Hash.Size()
	}
	p, err := k.pssWith(PSSParameters{opts.Hash, opts.Hash, opts.SaltLength})
	if opts.SaltLength == rsa.PSSSaltLengthAuto {
		p.salt = p.mostSalt
	} else {
		p.mostSalt = p.salt
	}
	return p, err
}

func (k *PublicKey) signPSS(opts rsa.PSSOptions) (scheme, error) {
	padding, err := k.pss(opts)
	return scheme{encoder: padding.encoder, decoder: wholeBlock}, err
}

func (p pss) parts(block []byte) (data, sum []byte) {
	end := len(block) - 1
	return block[len(block)-p.length : end-p.hash.Size()], block[end-p.hash.Size() : end]
}

// saltedSum hashes with the masker's hash, and is valid until its next use.
func saltedSum(m *masker, digest, salt []byte) []byte {
	m.hash.Reset()
	m.hash.Write(pssZeros[:])
	m.hash.Write(digest)
	m.hash.Write(salt)
	return m.hash.Sum(m.sum[:0])
}

// maskers returns one for the mask and one for the salted sum, which are the same if their hashes are.
func (p pss) maskers() (m, salted *masker) {
	m = newMasker(p.maskHash)
	if p.hash == p.maskHash {
		return m, m
	}
	return m, newMasker(p.hash)
}

func (p pss) encoder() encoder {
	m, salted := p.maskers()
	return func(block, digest []byte) error {
		if err := checkDigest(digest, p.hash); err != nil {
			return err
		}
		data, sum := p.parts(block)
		start := len(data) - p.salt
		data[start-1] = 1
		rand.Read(data[start:])
		copy(sum, saltedSum(salted, digest, data[start:]))
		m.mask(data, sum)
		data[0] &= p.topBits
		block[len(block)-1] = pssTrailer
		return nil
	}
}

func (p pss) verifier() verifier {
	m, salted := p.maskers()
	return func(block, digest []byte) bool {
		data, sum := p.parts(block)
		tooLong := len(block) > p.length && block[0] != 0 || data[0]&^p.topBits != 0
		if tooLong || len(digest) != p.hash.Size() || block[len(block)-1] != pssTrailer {
			return false
		}
		m.mask(data, sum)
		data[0] &= p.topBits
		salt, found := bytes.CutPrefix(bytes.TrimLeft(data, "\x00"), []byte{1})
		return found && len(salt) >= p.leastSalt && len(salt) <= p.mostSalt && bytes.Equal(sum, saltedSum(salted, digest, salt))
	}
}
