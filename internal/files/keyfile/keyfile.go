// Package keyfile reads RSA keys from the contents of files: PKCS #1, PKCS #8,
// public keys and certificates in PEM or DER, OpenSSH keys, and JWK.
// No error quotes a key or a passphrase.
package keyfile

import (
	"bytes"
	"crypto/rsa"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the length of the longest file, in bytes.
const MaxSize = 1 << 20

// maxKeySize bounds one key's encoding, since the parsers do arithmetic on a key
// before anyone can ask its length. A key of 16,384 bits takes 13 KiB as JWK.
const maxKeySize = 32 << 10

// The reasons for which a file gives no key.
var (
	ErrFormat          = errors.New("it holds no key in PEM, DER, OpenSSH or JWK form")
	ErrDamaged         = errors.New("the key is damaged")
	ErrUnsupported     = errors.New("not supported")
	ErrNotRSA          = errors.New("it is not an RSA key")
	ErrPublic          = errors.New("it holds a public key or certificate, and a private key is needed")
	ErrNeedsPassphrase = errors.New("the key is encrypted and needs a passphrase")
	ErrWrongPassphrase = errors.New("the passphrase is wrong")

	errTooLong      = fmt.Errorf("a key of over %d KiB is %w", maxKeySize>>10, ErrUnsupported)
	errInconsistent = fmt.Errorf("%w, or its numbers do not belong together", ErrDamaged)
)

// contents is what a file holds. It has at least one of the keys.
type contents struct {
	private *rsa.PrivateKey
	public  *rsa.PublicKey
}

func withPrivate(key *rsa.PrivateKey) contents { return contents{key, &key.PublicKey} }

// Private returns the file's private key. A nil passphrase means that there is
// none, and one that the key does not need is ignored.
func Private(file, passphrase []byte) (*rsa.PrivateKey, error) {
	c, err := parse(file, passphrase)
	if err != nil {
		return nil, err
	}
	if c.private == nil {
		return nil, ErrPublic
	}
	return c.private, nil
}

// Public returns the public half of the file's private key, or else its first
// public key or certificate's key.
func Public(file, passphrase []byte) (*rsa.PublicKey, error) {
	c, err := parse(file, passphrase)
	if err != nil && c.public == nil {
		return nil, err
	}
	return c.public, nil
}

// parse may return a public key along with ErrNeedsPassphrase.
func parse(file, passphrase []byte) (contents, error) {
	if len(file) > MaxSize {
		return contents{}, fmt.Errorf("a key file of over %d MiB is %w", MaxSize>>20, ErrUnsupported)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	text = bytes.TrimSpace(text)
	switch {
	case err != nil:
		return contents{}, ErrFormat
	case len(text) == 0:
		return contents{}, fmt.Errorf("%w: the file is empty", ErrFormat)
	case text[0] == '{':
		return parseJWK(text)
	case bytes.Contains(text, []byte(pemBegin)):
		return parsePEM(text, passphrase)
	case file[0] == derSequence:
		return parseDER(file, passphrase)
	}
	return parseAuthorizedKey(text)
}

func notRSA(kind string) error { return fmt.Errorf("%w (its type is %s)", ErrNotRSA, kind) }
