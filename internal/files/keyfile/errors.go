package keyfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// The reasons for which a file gives no key.
var (
	ErrFormat          = errors.New("it holds no key in PEM, DER, PKCS #12, OpenSSH or JWK form")
	ErrDamaged         = errors.New("the key is damaged")
	ErrUnsupported     = errors.New("not supported")
	ErrNotRSA          = errors.New("it is not an RSA key")
	ErrPublic          = errors.New("it holds a public key or certificate, and a private key is needed")
	ErrNeedsPassphrase = errors.New("the key is encrypted and needs a passphrase")
	ErrWrongPassphrase = errors.New("the passphrase is wrong")

	errTooLong      = fmt.Errorf("a key of over %d KiB is %w", maxKeySize>>10, ErrUnsupported)
	errInconsistent = fmt.Errorf("%w, or its numbers do not belong together", ErrDamaged)
)

func notRSA(kind string) error { return fmt.Errorf("%w (its type is %s)", ErrNotRSA, kind) }

// unsupported is a valid key that cannot be used as it is, and what its owner can do.
type unsupported struct{ what, hint string }

func (u unsupported) Error() string { return fmt.Sprintf("%s is %v", u.what, ErrUnsupported) }
func (u unsupported) Unwrap() error { return ErrUnsupported }

// Hint gives the command that converts the file, where there is one.
func (u unsupported) Hint() string { return u.hint }

const useOpenSSL = "no conversion changes that; 'openssl pkeyutl' works with such a key"

var errLargeExponent = unsupported{"a public exponent of 2^31 or more", useOpenSSL}

// refusedNumbers explains why a library would not take the numbers of a private key.
// Go refuses some weak keys that are valid all the same.
func refusedNumbers(err error) error {
	if strings.HasSuffix(err.Error(), "too small") {
		return unsupported{fmt.Sprintf("a weak key (%v)", err), useOpenSSL}
	}
	return errInconsistent
}

var foreignFormats = []struct {
	mark string
	err  unsupported
}{
	{"PuTTY-User-Key-File-", unsupported{"PuTTY's key format", "'puttygen FILE -O private-openssh -o key.pem' converts it"}},
	{"---- BEGIN SSH2 ", unsupported{"the SSH2 key format of PuTTY and RFC 4716", "'ssh-keygen -i -f FILE >key' converts it"}},
	{"Modulus>", unsupported{".NET's XML key format", "in PowerShell 7.3 or later, this converts it: $k = [Security.Cryptography.RSA]::Create(); " +
		"$k.FromXmlString((Get-Content -Raw FILE)); $k.ExportRSAPrivateKeyPem() >key.pem (for a public key, ExportRSAPublicKeyPem)"}},
}

// foreignFormat returns an error if text is a key in a format that is known and not read.
func foreignFormat(text []byte) error {
	for _, format := range foreignFormats {
		if bytes.Contains(text, []byte(format.mark)) {
			return format.err
		}
	}
	return nil
}
