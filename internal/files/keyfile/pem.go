package keyfile

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const pemBegin = "-----BEGIN "

var (
	// ownLine matches the parts of PEM that need a line to themselves.
	ownLine      = regexp.MustCompile(`-----(BEGIN|END) [^-\r\n]+-----|Proc-Type: *4,ENCRYPTED|DEK-Info: *[\w-]+,[[:xdigit:]]{16,32}`)
	escapedBreak = regexp.MustCompile(`\\+[rn\r\n]`)
	escapedSlash = regexp.MustCompile(`\\+/`)
	knownCipher  = regexp.MustCompile(`^(DES|DES-EDE3|AES-\d+)-CBC$`)
)

// parsePEM ignores text between the blocks, and blocks that hold no key.
func parsePEM(text, passphrase []byte) (Key, error) {
	blocks, err := splitPEM(text)
	if err != nil {
		return Key{}, err
	}
	var private, public []*pem.Block
	for _, b := range blocks {
		switch {
		case strings.HasSuffix(b.Type, "PRIVATE KEY"):
			private = append(private, b)
		case strings.HasSuffix(b.Type, "PUBLIC KEY"), b.Type == "CERTIFICATE":
			public = append(public, b)
		}
	}
	switch {
	case len(private) > 1:
		return Key{}, fmt.Errorf("a file of %d private keys is %w", len(private), ErrUnsupported)
	case len(private) == 0 && len(public) == 0:
		return Key{}, fmt.Errorf("%w: its first PEM block is of type %.40q", ErrFormat, blocks[0].Type)
	case len(private) == 0:
		return parseBlock(public[0], nil)
	}
	c, err := parseBlock(private[0], passphrase)
	if errors.Is(err, ErrNeedsPassphrase) && c.Public == nil && len(public) > 0 {
		c, _ = parseBlock(public[0], nil) // if it is of no use either, the passphrase is the way on
	}
	return c, err
}

// unescape undoes what a key goes through to fit in a string of JSON or of a shell.
func unescape(text []byte) []byte {
	return escapedSlash.ReplaceAll(escapedBreak.ReplaceAll(text, []byte("\n")), []byte("/"))
}

// splitPEM returns at least one block. Lines may be indented, as in a configuration
// file, and their breaks written out or lost, as in an environment variable.
func splitPEM(text []byte) (blocks []*pem.Block, err error) {
	var tidy []byte
	text = ownLine.ReplaceAll(unescape(text), []byte("\n$0\n"))
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			tidy = append(append(tidy, line...), '\n')
		}
	}
	for block, rest := pem.Decode(tidy); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	// Decode passes over a broken block, which may be the very key that was meant.
	if len(blocks) < bytes.Count(text, []byte(pemBegin)) {
		return nil, fmt.Errorf("%w: a PEM block has lost its END line, or is not base64", ErrDamaged)
	}
	return blocks, nil
}

//nolint:staticcheck // The old PEM encryption is weak, but keys are still kept in it.
func parseBlock(block *pem.Block, passphrase []byte) (Key, error) {
	switch {
	case len(block.Bytes) > maxKeySize:
		return Key{}, errTooLong
	case block.Type == "OPENSSH PRIVATE KEY":
		return parseOpenSSH(pem.EncodeToMemory(block), passphrase)
	case !x509.IsEncryptedPEMBlock(block):
		return parseDER(block.Bytes, passphrase)
	case passphrase == nil:
		return Key{}, ErrNeedsPassphrase
	}
	der, err := x509.DecryptPEMBlock(block, passphrase)
	if err != nil && !errors.Is(err, x509.IncorrectPasswordError) {
		if cipher, _, _ := strings.Cut(block.Headers["DEK-Info"], ","); !knownCipher.MatchString(cipher) {
			return Key{}, unsupported{fmt.Sprintf("encryption of the key with %.30q", cipher), reencrypt}
		}
		return Key{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return parseDecrypted(der)
}
