package batchrsa

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/subtle"
	"fmt"

	"github.com/montgpu/montgpu/montgomery"
)

// oaep is EME-OAEP (RFC 8017, 7.1). Without its masks a block is
//
//	00 | seed | hash of the label | 00 ... 00 | 01 | message
//
// where everything after the seed is called the data.
type oaep struct {
	labelHash []byte
	maskHash  crypto.Hash
}

func (k *PublicKey) oaep(opts rsa.OAEPOptions) (oaep, error) {
	maskHash := cmp.Or(opts.MGFHash, opts.Hash)
	if err := cmp.Or(checkHash(opts.Hash), checkHash(maskHash)); err != nil {
		return oaep{}, err
	}
	if k.Size() < 2*opts.Hash.Size()+2 {
		return oaep{}, fmt.Errorf("%w: a key of %d bits is too short for OAEP with %v", montgomery.ErrInvalid, k.bits, opts.Hash)
	}
	h := opts.Hash.New()
	h.Write(opts.Label)
	return oaep{h.Sum(nil), maskHash}, nil
}

func (k *PublicKey) decryptOAEP(opts rsa.OAEPOptions) (scheme, error) {
	padding, err := k.oaep(opts)
	return k.onCiphertexts(padding.decoder), err
}

func (o oaep) parts(block []byte) (seed, data []byte) {
	return block[1 : 1+len(o.labelHash)], block[1+len(o.labelHash):]
}

func (o oaep) encoder() encoder {
	m := newMasker(o.maskHash)
	return func(block, message []byte) error {
		seed, data := o.parts(block)
		start := len(data) - len(message)
		if start <= len(o.labelHash) {
			return rsa.ErrMessageTooLong
		}
		copy(data, o.labelHash)
		data[start-1] = 1
		copy(data[start:], message)
		rand.Read(seed)
		m.mask(data, seed)
		m.mask(seed, data)
		return nil
	}
}

// decoder branches on a block's contents only once, on whether the whole padding is
// good. An attacker who could tell one defect from another could decrypt (Manger's attack).
func (o oaep) decoder() decoder {
	m := newMasker(o.maskHash)
	return func(_ int, block []byte) ([]byte, error) {
		seed, data := o.parts(block)
		m.mask(seed, data)
		m.mask(data, seed)
		rest := data[len(o.labelHash):]

		// zeros counts the leading zeros of rest, and first is the byte after them.
		leading, zeros, first := 1, 0, byte(0)
		for _, b := range rest {
			first |= b & byte(-leading)
			leading &= subtle.ConstantTimeByteEq(b, 0)
			zeros += leading
		}
		good := subtle.ConstantTimeByteEq(block[0], 0) &
			subtle.ConstantTimeCompare(data[:len(o.labelHash)], o.labelHash) &
			subtle.ConstantTimeByteEq(first, 1)
		if good != 1 {
			return nil, rsa.ErrDecryption
		}
		return rest[zeros+1:], nil
	}
}
