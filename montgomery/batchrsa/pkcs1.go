package batchrsa

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/subtle"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"

	"github.com/montgpu/montgpu/montgomery"
)

// The paddings of PKCS #1 v1.5 (RFC 8017, 7.2 and 9.2) are
//
//	00 | 02 | random bytes, none zero | 00 | message
//	00 | 01 | FF ... FF               | 00 | DigestInfo
//
// with at least eight bytes of filling.
const pkcs1Overhead = 11

func padPKCS1v15(block, message []byte) error {
	start := len(block) - len(message)
	if start < pkcs1Overhead {
		return rsa.ErrMessageTooLong
	}
	block[1] = 2
	filling := block[2 : start-1]
	rand.Read(filling)
	for i := range filling {
		for filling[i] == 0 {
			rand.Read(filling[i : i+1])
		}
	}
	copy(block[start:], message)
	return nil
}

// findMessage returns where a block's message starts, and 1 if its padding is
// good or else 0, in constant time.
func findMessage(block []byte) (start, good int) {
	start, filling := 3, 1
	for _, b := range block[2:] {
		filling &^= subtle.ConstantTimeByteEq(b, 0)
		start += filling
	}
	return start, subtle.ConstantTimeByteEq(block[0], 0) &
		subtle.ConstantTimeByteEq(block[1], 2) &
		subtle.ConstantTimeLessOrEq(pkcs1Overhead, start) &^ filling
}

func (k *PublicKey) decryptPKCS1v15() scheme {
	return k.onCiphertexts(stateless[decoder](func(_ int, block []byte) ([]byte, error) {
		start, good := findMessage(block)
		if good != 1 {
			return nil, rsa.ErrDecryption
		}
		return block[start:], nil
	}))
}

func (k *PublicKey) decryptSessionKey(length int) (scheme, error) {
	if longest := k.Size() - pkcs1Overhead; length < 1 || length > longest {
		return scheme{}, fmt.Errorf("%w: a session key of %d bytes, outside 1 to %d", montgomery.ErrInvalid, length, longest)
	}
	return k.onCiphertexts(func() decoder {
		random := make([]byte, length)
		return func(_ int, block []byte) ([]byte, error) {
			defer clear(random)
			rand.Read(random)
			start, good := findMessage(block)
			good &= subtle.ConstantTimeEq(int32(start), int32(len(block)-length))
			key := block[len(block)-length:]
			subtle.ConstantTimeCopy(1-good, key, random)
			return key, nil
		}
	}), nil
}

func nistHash(n int) asn1.ObjectIdentifier {
	return asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, n}
}

var hashIdentifiers = map[crypto.Hash]asn1.ObjectIdentifier{
	crypto.MD5:        {1, 2, 840, 113549, 2, 5},
	crypto.SHA1:       {1, 3, 14, 3, 2, 26},
	crypto.SHA256:     nistHash(1),
	crypto.SHA384:     nistHash(2),
	crypto.SHA512:     nistHash(3),
	crypto.SHA224:     nistHash(4),
	crypto.SHA512_224: nistHash(5),
	crypto.SHA512_256: nistHash(6),
	crypto.SHA3_224:   nistHash(7),
	crypto.SHA3_256:   nistHash(8),
	crypto.SHA3_384:   nistHash(9),
	crypto.SHA3_512:   nistHash(10),
}

// digestInfo is the signature padding for one hash.
type digestInfo struct {
	hash   crypto.Hash
	prefix []byte // the DER that comes before the digest
}

func newDigestInfo(hash crypto.Hash) (digestInfo, error) {
	if hash == 0 || hash == crypto.MD5SHA1 {
		return digestInfo{hash: hash}, nil
	}
	identifier, ok := hashIdentifiers[hash]
	if !ok {
		return digestInfo{}, fmt.Errorf("%w: PKCS #1 v1.5 signatures with %v are not supported", montgomery.ErrInvalid, hash)
	}
	der, err := asn1.Marshal(struct {
		Algorithm pkix.AlgorithmIdentifier
		Digest    []byte
	}{pkix.AlgorithmIdentifier{Algorithm: identifier, Parameters: asn1.NullRawValue}, make([]byte, hash.Size())})
	if err != nil {
		return digestInfo{}, err
	}
	return digestInfo{hash, der[:len(der)-hash.Size()]}, nil
}

func signPKCS1v15(hash crypto.Hash) (scheme, error) {
	padding, err := newDigestInfo(hash)
	return scheme{encoder: stateless[encoder](padding.encode), decoder: wholeBlock}, err
}

// encode writes every byte of the block.
func (d digestInfo) encode(block, digest []byte) error {
	if d.hash != 0 {
		if err := checkDigest(digest, d.hash); err != nil {
			return err
		}
	}
	start := len(block) - len(d.prefix) - len(digest)
	if start < pkcs1Overhead {
		return rsa.ErrMessageTooLong
	}
	block[0], block[1], block[start-1] = 0, 1, 0
	for i := 2; i < start-1; i++ {
		block[i] = 0xff
	}
	copy(block[start:], d.prefix)
	copy(block[start+len(d.prefix):], digest)
	return nil
}

// verifier pads the digest again and compares, so there is no parser to fool.
func (d digestInfo) verifier() verifier {
	var expected []byte
	return func(block, digest []byte) bool {
		if expected == nil {
			expected = make([]byte, len(block))
		}
		return d.encode(expected, digest) == nil && bytes.Equal(expected, block)
	}
}
