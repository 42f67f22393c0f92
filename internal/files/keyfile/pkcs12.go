package keyfile

import (
	"crypto/rsa"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

const (
	oidKeyBag       = "1.2.840.113549.1.12.10.1.1"
	oidLockedKeyBag = "1.2.840.113549.1.12.10.1.2"

	// pkcs12Depth is how far down a PKCS #12 file has the parameters of a key's encryption.
	pkcs12Depth = 16

	convertPKCS12 = "'openssl pkcs12 -legacy -in FILE -out key.pem' converts it"
)

// parsePKCS12 reads a .p12 or .pfx file. Many have the empty passphrase.
func parsePKCS12(der, passphrase []byte) (Key, error) {
	var s pkcs12Survey
	s.visit(der, pkcs12Depth)
	switch {
	case s.costly:
		return Key{}, unsupported{fmt.Sprintf("PKCS #12 with over %d iterations", maxIterations), convertPKCS12}
	case len(s.keys) > 1:
		return Key{}, unsupported{fmt.Sprintf("a file of %d private keys", len(s.keys)), convertPKCS12 + "; then keep one"}
	}
	key, err := s.open(der, append([]byte{}, passphrase...))
	if errors.Is(err, ErrWrongPassphrase) && passphrase == nil {
		return Key{}, ErrNeedsPassphrase
	} else if errors.Is(err, ErrWrongPassphrase) {
		return s.open(der, []byte{})
	}
	return key, err
}

// pkcs12Survey is what shows of a file without its passphrase.
type pkcs12Survey struct {
	// keys are in PKCS #8, encrypted or not.
	keys [][]byte
	// costly says that a salt is followed by more than maxIterations.
	costly bool
}

// visit goes through a value and those inside it, octet strings included.
func (s *pkcs12Survey) visit(der []byte, depth int) {
	var value asn1.RawValue
	if depth == 0 || unmarshal(der, &value) != nil {
		return
	}
	members, letters, _ := outline(der)
	if letters == "" {
		s.visit(value.Bytes, depth-1)
		return
	}
	if salt := strings.Index(letters, "OI"); salt >= 0 {
		iterations := new(big.Int).SetBytes(members[salt+1].Bytes)
		s.costly = s.costly || iterations.Cmp(big.NewInt(maxIterations)) > 0
	}
	var kind asn1.ObjectIdentifier
	if len(members) > 1 && unmarshal(members[0].FullBytes, &kind) == nil {
		if oid := kind.String(); oid == oidKeyBag || oid == oidLockedKeyBag {
			s.keys = append(s.keys, members[1].Bytes)
		}
	}
	for _, member := range members {
		s.visit(member.FullBytes, depth-1)
	}
}

// open reads the key as any other in PKCS #8, since package pkcs12 takes none that
// lacks a certificate or is of type RSA-PSS. The old ciphers are left to that package.
func (s *pkcs12Survey) open(der, passphrase []byte) (Key, error) {
	if len(s.keys) == 1 {
		key, err := parseDER(s.keys[0], passphrase)
		if !errors.Is(err, errPBES1) {
			return key, err
		}
	}
	key, _, _, err := pkcs12.DecodeChain(der, string(passphrase))
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return Key{}, ErrWrongPassphrase
	} else if err != nil {
		return Key{}, unsupported{fmt.Sprintf("this kind of PKCS #12 file (%v)", err), convertPKCS12}
	}
	if private, ok := key.(*rsa.PrivateKey); ok {
		return withPrivate(private), nil
	}
	return Key{}, ErrNotRSA
}
