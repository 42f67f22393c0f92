package keyfile

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"strings"
)

const (
	derSequence = 0x30

	oidRSA = "1.2.840.113549.1.1.1"
	oidPSS = "1.2.840.113549.1.1.10"
)

var tagLetters = map[int]string{asn1.TagInteger: "I", asn1.TagBitString: "B", asn1.TagOctetString: "O", asn1.TagSequence: "S"}

// outline returns the members of the sequence that der starts with, and a letter
// for the type of each. That tells the formats apart even under a wrong PEM label.
func outline(der []byte) (members []asn1.RawValue, letters string, whole []byte) {
	rest, err := asn1.Unmarshal(der, &members)
	if err != nil {
		return nil, "", nil
	}
	for _, m := range members[:min(len(members), 9)] {
		letters += cmp.Or(tagLetters[m.Tag], "?")
	}
	return members, letters, der[:len(der)-len(rest)]
}

func parseDER(der, passphrase []byte) (Key, error) {
	if len(der) > maxKeySize {
		return Key{}, errTooLong
	}
	indefinite := bytes.HasPrefix(der, []byte{derSequence, 0x80})
	members, letters, der := outline(der)
	switch {
	case letters == "" && indefinite:
		return Key{}, unsupported{"BER with indefinite lengths, as in some PKCS #12 files,", convertPKCS12}
	case letters == "":
		return Key{}, fmt.Errorf("%w: it is cut short, or is not DER", ErrDamaged)
	case letters == "IIIIIIIII" && isLargeExponent(members[2].Bytes), letters == "II" && isLargeExponent(members[1].Bytes):
		return Key{}, errLargeExponent
	case letters == "IIIIIIIII":
		key, err := x509.ParsePKCS1PrivateKey(der)
		if err != nil {
			return Key{}, refusedNumbers(err)
		}
		return withPrivate(key), nil
	case letters == "II":
		key, err := x509.ParsePKCS1PublicKey(der)
		if err != nil {
			return Key{}, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return Key{Public: key}, nil
	case strings.HasPrefix(letters, "ISO"): // PKCS #8
		return parseWrapped(members[1], members[2].Bytes, "IIIIIIIII")
	case letters == "SB" && len(members[1].Bytes) > 0: // SubjectPublicKeyInfo; the bits follow a count of unused ones
		return parseWrapped(members[0], members[1].Bytes[1:], "II")
	case letters == "SO":
		return parseEncryptedPKCS8(members[0].FullBytes, members[1].Bytes, passphrase)
	case letters == "SSB":
		return parseCertificate(members[0].FullBytes)
	case strings.HasPrefix(letters, "IO"):
		return Key{}, notRSA("EC")
	case letters == "IIIIII":
		return Key{}, notRSA("DSA")
	case letters == "IS" || letters == "ISS":
		return parsePKCS12(der, passphrase)
	}
	return Key{}, ErrFormat
}

// isLargeExponent reports whether a big-endian number is more than crypto/rsa takes.
func isLargeExponent(e []byte) bool { return new(big.Int).SetBytes(e).BitLen() > 31 }

// parseCertificate finds the key in the signed part of a certificate. Nothing else
// in it matters, so a fault such as a negative serial number does no harm.
func parseCertificate(signed []byte) (Key, error) {
	members, _, _ := outline(signed)
	for _, member := range members {
		if _, letters, _ := outline(member.FullBytes); letters == "SB" {
			return parseDER(member.FullBytes, nil)
		}
	}
	return Key{}, ErrFormat
}

var otherAlgorithms = map[string]string{
	"1.2.840.10045.2.1": "EC", "1.2.840.10040.4.1": "DSA", "1.2.840.113549.1.3.1": "DH",
	"1.3.101.110": "X25519", "1.3.101.111": "X448", "1.3.101.112": "Ed25519", "1.3.101.113": "Ed448",
}

// parseWrapped reads a PKCS #1 key, of the given outline, that comes with the
// name of its algorithm.
func parseWrapped(algorithm asn1.RawValue, der []byte, want string) (Key, error) {
	var identifier pkix.AlgorithmIdentifier
	if err := unmarshal(algorithm.FullBytes, &identifier); err != nil {
		return Key{}, err
	}
	oid := identifier.Algorithm.String()
	if oid != oidRSA && oid != oidPSS {
		return Key{}, notRSA(cmp.Or(otherAlgorithms[oid], oid))
	}
	if _, letters, _ := outline(der); letters != want {
		return Key{}, ErrDamaged
	}
	key, err := parseDER(der, nil)
	if err != nil || oid == oidRSA {
		return key, err
	}
	if key.PSS, err = parsePSS(identifier.Parameters); err != nil {
		return Key{}, err
	}
	return key, nil
}

// parseDecrypted reads and then wipes what a passphrase gave. These ciphers have
// no checksum, so a wrong passphrase shows as bytes that are no private key.
func parseDecrypted(der []byte) (Key, error) {
	defer clear(der)
	if _, letters, _ := outline(der); len(letters) < 2 || letters[0] != 'I' {
		return Key{}, ErrWrongPassphrase
	}
	return parseDER(der, nil)
}

func unmarshal[T any](der []byte, into *T) error {
	if _, err := asn1.Unmarshal(der, into); err != nil {
		return ErrDamaged
	}
	return nil
}
