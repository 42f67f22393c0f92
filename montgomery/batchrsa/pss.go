package batchrsa

import (
	"bytes"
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
	hash    crypto.Hash
	length  int  // of an encoding, in bytes
	topBits byte // the bits of its first byte that it may use
	salt    int  // the salt's length
	anySalt bool // verification accepts every length
}

const pssTrailer = 0xbc

var pssZeros [8]byte

func (k *PublicKey) pss(opts rsa.PSSOptions) (pss, error) {
	if err := checkHash(opts.Hash); err != nil {
		return pss{}, err
	}
	bits := k.bits - 1
	p := pss{hash: opts.Hash, length: (bits + 7) / 8, topBits: 0xff >> (-bits & 7), salt: opts.SaltLength}
	longest := p.length - p.hash.Size() - 2
	switch opts.SaltLength {
	case rsa.PSSSaltLengthAuto:
		p.salt, p.anySalt = longest, true
	case rsa.PSSSaltLengthEqualsHash:
		p.salt = p.hash.Size()
	}
	if p.salt < 0 || p.salt > longest {
		return pss{}, fmt.Errorf("%w: a salt of %d bytes, where a key of %d bits with %v has room for %d", montgomery.ErrInvalid, p.salt, k.bits, p.hash, longest)
	}
	return p, nil
}

func (k *PublicKey) signPSS(opts rsa.PSSOptions) (scheme, error) {
	padding, err := k.pss(opts)
	return scheme{padding.encoder, wholeBlock}, err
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

func (p pss) encoder() encoder {
	m := newMasker(p.hash)
	return func(block, digest []byte) error {
		if err := checkDigest(digest, p.hash); err != nil {
			return err
		}
		data, sum := p.parts(block)
		start := len(data) - p.salt
		data[start-1] = 1
		rand.Read(data[start:])
		copy(sum, saltedSum(m, digest, data[start:]))
		m.mask(data, sum)
		data[0] &= p.topBits
		block[len(block)-1] = pssTrailer
		return nil
	}
}

func (p pss) verifier() verifier {
	m := newMasker(p.hash)
	return func(block, digest []byte) bool {
		data, sum := p.parts(block)
		tooLong := len(block) > p.length && block[0] != 0 || data[0]&^p.topBits != 0
		if tooLong || len(digest) != p.hash.Size() || block[len(block)-1] != pssTrailer {
			return false
		}
		m.mask(data, sum)
		data[0] &= p.topBits
		salt, found := bytes.CutPrefix(bytes.TrimLeft(data, "\x00"), []byte{1})
		return found && (p.anySalt || len(salt) == p.salt) && bytes.Equal(sum, saltedSum(m, digest, salt))
	}
}
