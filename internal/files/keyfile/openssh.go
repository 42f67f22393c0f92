package keyfile

import (
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

func parseOpenSSH(block, passphrase []byte) (Key, error) {
	key, err := ssh.ParseRawPrivateKey(block)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		// The public half is never encrypted.
		public, notUsable := fromSSH(locked.PublicKey)
		switch {
		case notUsable != nil:
			return Key{}, notUsable
		case passphrase == nil:
			return public, ErrNeedsPassphrase
		case len(passphrase) == 0:
			return Key{}, ErrWrongPassphrase
		}
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(block, passphrase)
	}
	if errors.Is(err, x509.IncorrectPasswordError) {
		return Key{}, ErrWrongPassphrase
	} else if err != nil {
		return Key{}, refusedBySSH(err)
	}
	if private, ok := key.(*rsa.PrivateKey); ok {
		return withPrivate(private), nil
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return Key{}, ErrNotRSA
	}
	return Key{}, notRSA(signer.PublicKey().Type())
}

// refusedBySSH tells a valid key that package ssh does not read from a broken one.
// Only the text of its errors shows which it is.
func refusedBySSH(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "exponent"):
		return unsupported{"in OpenSSH's format, a public exponent of 2^24 or more",
			"'ssh-keygen -p -m PEM -f FILE' rewrites a private key, and 'ssh-keygen -e -m PEM -f FILE' prints a public one"}
	case strings.Contains(text, "unhandled"):
		return ErrNotRSA
	case strings.Contains(text, "unknown"):
		return unsupported{fmt.Sprintf("the key's encryption (%v)", err), "'ssh-keygen -p -Z aes256-ctr -f FILE' encrypts it again"}
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// parseAuthorizedKey reads the one-line form of a public key.
func parseAuthorizedKey(text []byte) (Key, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if err != nil && strings.Contains(err.Error(), "exponent") {
		return Key{}, refusedBySSH(err)
	} else if err != nil {
		return Key{}, ErrFormat
	}
	return fromSSH(key)
}

func fromSSH(key ssh.PublicKey) (Key, error) {
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	if key == nil {
		return Key{}, ErrDamaged
	}
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok {
			return Key{Public: public}, nil
		}
	}
	return Key{}, notRSA(key.Type())
}
