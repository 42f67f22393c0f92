package keyfile

import (
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"
)

func parseOpenSSH(block, passphrase []byte) (contents, error) {
	key, err := ssh.ParseRawPrivateKey(block)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		// The public half is never encrypted.
		public, notUsable := fromSSH(locked.PublicKey)
		switch {
		case notUsable != nil:
			return contents{}, notUsable
		case passphrase == nil:
			return public, ErrNeedsPassphrase
		case len(passphrase) == 0:
			return contents{}, ErrWrongPassphrase
		}
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(block, passphrase)
	}
	if errors.Is(err, x509.IncorrectPasswordError) {
		return contents{}, ErrWrongPassphrase
	} else if err != nil {
		return contents{}, fmt.Errorf("%w, or of a kind that is %w: %w", ErrDamaged, ErrUnsupported, err)
	}
	if private, ok := key.(*rsa.PrivateKey); ok {
		return withPrivate(private), nil
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return contents{}, ErrNotRSA
	}
	return contents{}, notRSA(signer.PublicKey().Type())
}

// parseAuthorizedKey reads the one-line form of a public key.
func parseAuthorizedKey(text []byte) (contents, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if err != nil {
		return contents{}, ErrFormat
	}
	return fromSSH(key)
}

func fromSSH(key ssh.PublicKey) (contents, error) {
	if certificate, ok := key.(*ssh.Certificate); ok {
		key = certificate.Key
	}
	if key == nil {
		return contents{}, ErrDamaged
	}
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok {
			return contents{public: public}, nil
		}
	}
	return contents{}, notRSA(key.Type())
}
