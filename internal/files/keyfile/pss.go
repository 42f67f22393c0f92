package keyfile

import (
	"cmp"
	"crypto"
	"crypto/x509/pkix"
	"encoding/asn1"
)

// PSS is what a key of type RSA-PSS allows (RFC 4055, section 3).
type PSS struct {
	// Hash and MGFHash are the only ones for the message and the mask. Both are 0 if any will do.
	Hash, MGFHash crypto.Hash
	// SaltLength is that of the shortest salt, in bytes.
	SaltLength int
}

const oidMGF1 = "1.2.840.113549.1.1.8"

var pssHashes = map[string]crypto.Hash{
	"":                        crypto.SHA1,
	"1.3.14.3.2.26":           crypto.SHA1,
	"2.16.840.1.101.3.4.2.4":  crypto.SHA224,
	"2.16.840.1.101.3.4.2.1":  crypto.SHA256,
	"2.16.840.1.101.3.4.2.2":  crypto.SHA384,
	"2.16.840.1.101.3.4.2.3":  crypto.SHA512,
	"2.16.840.1.101.3.4.2.8":  crypto.SHA3_256,
	"2.16.840.1.101.3.4.2.9":  crypto.SHA3_384,
	"2.16.840.1.101.3.4.2.10": crypto.SHA3_512,
}

func parsePSS(parameters asn1.RawValue) (*PSS, error) {
	if parameters.Tag != asn1.TagSequence {
		return &PSS{}, nil
	}
	var p struct {
		Hash    pkix.AlgorithmIdentifier `asn1:"optional,explicit,tag:0"`
		Mask    pkix.AlgorithmIdentifier `asn1:"optional,explicit,tag:1"`
		Salt    int                      `asn1:"optional,explicit,tag:2,default:20"`
		Trailer int                      `asn1:"optional,explicit,tag:3,default:1"`
	}
	if unmarshal(parameters.FullBytes, &p) != nil || p.Salt < 0 || p.Trailer != 1 {
		return nil, ErrDamaged
	}
	var mask pkix.AlgorithmIdentifier
	if p.Mask.Algorithm != nil && unmarshal(p.Mask.Parameters.FullBytes, &mask) != nil {
		return nil, ErrDamaged
	}
	hash, maskHash := pssHashes[p.Hash.Algorithm.String()], pssHashes[mask.Algorithm.String()]
	if hash == 0 || maskHash == 0 || cmp.Or(p.Mask.Algorithm.String(), oidMGF1) != oidMGF1 {
		return nil, unsupported{"the hash that this RSA-PSS key demands", useOpenSSL}
	}
	return &PSS{hash, maskHash, p.Salt}, nil
}
