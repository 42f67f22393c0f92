package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"regexp"
)

var errNotHex = errors.New("is not hex")

// parseHex reads digits of either case, after an optional 0x, with any spaces,
// line breaks and colons among them. Its errors do not quote the text.
func parseHex(text []byte) ([]byte, error) {
	digits := bytes.Join(bytes.Fields(bytes.ReplaceAll(bytes.ToLower(text), []byte(":"), nil)), nil)
	defer clear(digits)
	value, err := hex.AppendDecode(nil, bytes.TrimPrefix(digits, []byte("0x")))
	switch {
	case errors.Is(err, hex.ErrLength):
		return nil, errors.New("has an odd number of hex digits")
	case err != nil:
		return nil, errNotHex
	}
	return value, nil
}

// hexText may begin with the label that 'openssl dgst' prints.
var hexText = regexp.MustCompile(`^(\S{1,80}= )?(0[xX])?[[:xdigit:]:\s]{16,}$`)

// looksLikeHex is wrong about random base64 less than once in ten million times.
// It asks for a decimal digit, since the base64 of zero bytes is all A.
func looksLikeHex(text []byte) bool {
	start := text[:min(len(text), 512)]
	return hexText.Match(start) && bytes.ContainsAny(start, "0123456789")
}
