// Package keyfile reads RSA keys from the contents of files: PKCS #1, PKCS #8,
// PKCS #12, public keys and certificates in PEM, base64 or DER, OpenSSH keys, and JWK.
// No error quotes a key or a passphrase.
package keyfile

import (
	"bytes"
	"crypto/rsa"
	"encoding/base64"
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

// Key is what a file holds.
type Key struct {
	// Private is nil if the file has a public key alone.
	Private *rsa.PrivateKey
	Public  *rsa.PublicKey
	// PSS is set for a key of type RSA-PSS, which is for PSS signatures only.
	PSS *PSS
}

func withPrivate(key *rsa.PrivateKey) Key { return Key{Private: key, Public: &key.PublicKey} }

// Private returns the file's private key. A nil passphrase means that there is
// none, and one that the key does not need is ignored.
func Private(file, passphrase []byte) (Key, error) {
	key, err := parse(file, passphrase)
	if err != nil {
		return Key{}, err
	}
	if key.Private == nil {
		return Key{}, ErrPublic
	}
	return key, nil
}

// Public returns the public half of the file's private key, or else its first
// public key or certificate's key.
func Public(file, passphrase []byte) (Key, error) {
	key, err := parse(file, passphrase)
	if err != nil && key.Public == nil {
		return Key{}, err
	}
	key.Private = nil
	return key, nil
}

// parse may return a public key along with ErrNeedsPassphrase.
func parse(file, passphrase []byte) (Key, error) {
	if len(file) > MaxSize {
		return Key{}, fmt.Errorf("a key file of over %d MiB is %w", MaxSize>>20, ErrUnsupported)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	text = bytes.TrimSpace(text)
	hasPEM := bytes.Contains(text, []byte(pemBegin))
	switch {
	case err != nil:
		return Key{}, ErrFormat
	case len(text) == 0:
		return Key{}, fmt.Errorf("%w: the file is empty", ErrFormat)
	case text[0] == '{' && (!hasPEM || bytes.Contains(text, []byte(`"kty"`))):
		return parseJWK(text)
	case hasPEM:
		return parsePEM(text, passphrase)
	case file[0] == derSequence:
		return parseDER(file, passphrase)
	}
	if err := foreignFormat(text); err != nil {
		return Key{}, err
	}
	key, err := parseAuthorizedKey(text)
	if !errors.Is(err, ErrFormat) {
		return key, err
	}
	decoded := fromBase64(text)
	defer clear(decoded)
	if len(decoded) == 0 {
		return Key{}, ErrFormat
	}
	return parse(decoded, passphrase)
}

// fromBase64 decodes text that may be wrapped or in quotes, in either alphabet
// and with any padding. It returns nil for other text.
func fromBase64(text []byte) []byte {
	text = bytes.Join(bytes.Fields(unescape(text)), nil)
	defer clear(text)
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.AppendDecode(nil, bytes.TrimRight(bytes.Trim(text, `"'`), "="))
	if err != nil {
		return nil
	}
	return decoded
}
