package keyfile

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"strings"
)

const derSequence = 0x30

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

func parseDER(der, passphrase []byte) (contents, error) {
	if len(der) > maxKeySize {
		return contents{}, errTooLong
	}
	members, letters, der := outline(der)
	switch {
	case letters == "":
		return contents{}, fmt.Errorf("%w: it is cut short, or is not DER", ErrDamaged)
	case letters == "IIIIIIIII":
		key, err := x509.ParsePKCS1PrivateKey(der)
		if err != nil {
			return contents{}, errInconsistent
		}
		return withPrivate(key), nil
	case letters == "II":
		key, err := x509.ParsePKCS1PublicKey(der)
		if err != nil {
			return contents{}, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return contents{public: key}, nil
	case strings.HasPrefix(letters, "ISO"): // PKCS #8
		return parseWrapped(members[1], members[2].Bytes, "IIIIIIIII")
	case letters == "SB" && len(members[1].Bytes) > 0: // SubjectPublicKeyInfo; the bits follow a count of unused ones
		return parseWrapped(members[0], members[1].Bytes[1:], "II")
	case letters == "SO":
		return parseEncryptedPKCS8(members[0].FullBytes, members[1].Bytes, passphrase)
	case letters == "SSB":
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return contents{}, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return parseDER(certificate.RawSubjectPublicKeyInfo, nil)
	case strings.HasPrefix(letters, "IO"):
		return contents{}, notRSA("EC")
	case letters == "IIIIII":
		return contents{}, notRSA("DSA")
	case letters == "IS" || letters == "ISS":
		return contents{}, fmt.Errorf("PKCS #12 is %w", ErrUnsupported)
	}
	return contents{}, ErrFormat
}

var otherAlgorithms = map[string]string{
	"1.2.840.10045.2.1": "EC", "1.2.840.10040.4.1": "DSA", "1.2.840.113549.1.3.1": "DH",
	"1.3.101.110": "X25519", "1.3.101.111": "X448", "1.3.101.112": "Ed25519", "1.3.101.113": "Ed448",
}

// parseWrapped reads a PKCS #1 key, of the given outline, that comes with the
// name of its algorithm.
func parseWrapped(algorithm asn1.RawValue, key []byte, want string) (contents, error) {
	var identifier pkix.AlgorithmIdentifier
	if err := unmarshal(algorithm.FullBytes, &identifier); err != nil {
		return contents{}, err
	}
	switch oid := identifier.Algorithm.String(); oid {
	case "1.2.840.113549.1.1.1":
	case "1.2.840.113549.1.1.10":
		return contents{}, fmt.Errorf("a key of type RSA-PSS, which restricts its own use, is %w", ErrUnsupported)
	default:
		return contents{}, notRSA(cmp.Or(otherAlgorithms[oid], oid))
	}
	if _, letters, _ := outline(key); letters != want {
		return contents{}, ErrDamaged
	}
	return parseDER(key, nil)
}

// parseDecrypted reads and then wipes what a passphrase gave. These ciphers have
// no checksum, so a wrong passphrase shows as bytes that are no private key.
func parseDecrypted(der []byte) (contents, error) {
	defer clear(der)
	if _, letters, _ := outline(der); len(letters) < 2 || letters[0] != 'I' {
		return contents{}, ErrWrongPassphrase
	}
	return parseDER(der, nil)
}

func unmarshal[T any](der []byte, into *T) error {
	if _, err := asn1.Unmarshal(der, into); err != nil {
		return ErrDamaged
	}
	return nil
}
