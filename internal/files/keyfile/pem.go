package keyfile

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

const pemBegin = "-----BEGIN "

// parsePEM ignores text between the blocks, and blocks that hold no key.
func parsePEM(text, passphrase []byte) (contents, error) {
	blocks, err := splitPEM(text)
	if err != nil {
		return contents{}, err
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
		return contents{}, fmt.Errorf("a file of %d private keys is %w", len(private), ErrUnsupported)
	case len(private) == 0 && len(public) == 0:
		return contents{}, fmt.Errorf("%w: its first PEM block is of type %.40q", ErrFormat, blocks[0].Type)
	case len(private) == 0:
		return parseBlock(public[0], nil)
	}
	c, err := parseBlock(private[0], passphrase)
	if errors.Is(err, ErrNeedsPassphrase) && c.public == nil && len(public) > 0 {
		c, _ = parseBlock(public[0], nil) // if it is of no use either, the passphrase is the way on
	}
	return c, err
}

// splitPEM returns at least one block. Lines may be indented, as they are when
// copied from a configuration file.
func splitPEM(text []byte) (blocks []*pem.Block, err error) {
	var tidy []byte
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		tidy = append(append(tidy, bytes.TrimSpace(line)...), '\n')
	}
	for block, rest := pem.Decode(tidy); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	// Decode passes over a broken block, which may be the very key that was meant.
	if len(blocks) < bytes.Count(text, []byte(pemBegin)) {
		return nil, fmt.Errorf("%w: a PEM block has lost its line breaks or its END line, or is not base64", ErrDamaged)
	}
	return blocks, nil
}

//nolint:staticcheck // The old PEM encryption is weak, but keys are still kept in it.
func parseBlock(block *pem.Block, passphrase []byte) (contents, error) {
	switch {
	case len(block.Bytes) > maxKeySize:
		return contents{}, errTooLong
	case block.Type == "OPENSSH PRIVATE KEY":
		return parseOpenSSH(pem.EncodeToMemory(block), passphrase)
	case !x509.IsEncryptedPEMBlock(block):
		return parseDER(block.Bytes, passphrase)
	case passphrase == nil:
		return contents{}, ErrNeedsPassphrase
	}
	der, err := x509.DecryptPEMBlock(block, passphrase)
	if err != nil && !errors.Is(err, x509.IncorrectPasswordError) {
		return contents{}, fmt.Errorf("%w, or its cipher is %w: %w", ErrDamaged, ErrUnsupported, err)
	}
	return parseDecrypted(der)
}
