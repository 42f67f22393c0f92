package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/montgpu/montgpu/gpuaes"
)

const (
	maxAESKeyFile = 4096
	maxAssociated = 64 << 20
)

func (f *aesFlags) parseIV() ([]byte, error) {
	iv, err := parseHex([]byte(f.iv))
	if err != nil {
		err = usagef("--iv %w", err)
		if _, notBase64 := fromBase64([]byte(f.iv)); errors.Is(err, errNotHex) && notBase64 == nil {
			return nil, withHint(err, "if it is base64, 'base64 -d | od -An -v -tx1' converts it")
		}
		return nil, err
	}
	want := gpuaes.BlockSize
	if f.mode.value == "gcm" {
		want = gpuaes.NonceSize
	}
	anyLength := f.mode.value == "gcm" && f.decrypting && len(iv) > 0
	if len(iv) != want && !anyLength {
		return nil, usagef("--iv has %d hex digits, and %s takes %d", 2*len(iv), strings.ToUpper(f.mode.value), 2*want)
	}
	return iv, nil
}

func isAESKey(key []byte) bool { return len(key) == 16 || len(key) == 24 || len(key) == 32 }

func (f *aesFlags) readKey(s *session) ([]byte, error) {
	file, err := readBeside(s, "--key-file", f.keyFile, maxAESKeyFile)
	defer clear(file)
	if err != nil {
		return nil, err
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // a failure leaves text that is no key
	defer clear(text)
	key, err := parseHex(text)
	decoded, _ := fromBase64(text)
	defer clear(decoded)

	hint := "'openssl rand -hex 32' writes a new key"
	if f.decrypting {
		hint = "it must hold the key that encrypted the input, as 32, 48 or 64 hex digits and nothing else"
	}
	switch {
	case len(file) > maxAESKeyFile:
		err = errors.New("is too long to be a key")
	case err == nil && isAESKey(key):
		return key, nil
	case err == nil:
		err = fmt.Errorf("has %d hex digits, and an AES key has 32, 48 or 64", 2*len(key))
	case !errors.Is(err, errNotHex):
	case isAESKey(decoded):
		err, hint = errors.New("is not hex: it looks like base64"), "'base64 -d FILE | od -An -v -tx1 >key.hex' converts it"
	case isAESKey(file):
		hint = "if those bytes are the key itself, raw, 'od -An -v -tx1 FILE >key.hex' converts it"
		if !utf8.Valid(file) {
			err = errors.New("is not hex: it looks like a raw key")
		}
	}
	return key, withHint(fmt.Errorf("the key file %s %w", f.keyFile, err), hint)
}

func (f *aesFlags) readAssociated(s *session) ([]byte, error) {
	if f.aadFile == "" {
		return nil, nil
	}
	data, err := readBeside(s, "--aad-file", f.aadFile, maxAssociated)
	if err == nil && len(data) > maxAssociated {
		return nil, fmt.Errorf("--aad-file is over the limit of %d MiB", maxAssociated>>20)
	}
	return data, err
}

// Of random ciphertexts, under one in ten million matches.
var base64Text = regexp.MustCompile(`^[\w+/=\r\n-]{12,}$`)

// checkCiphertext looks at the start of the input, which the reader that it returns
// still has. CTR and CBC would turn the wrong kind of file into garbage.
func checkCiphertext(s *session, in io.Reader) (io.Reader, error) {
	const saltedHint = "'openssl enc -d' with the same options decrypts it; or take the key and IV from 'openssl enc -d -P', and the ciphertext from 'tail -c +17 FILE'"
	buffered := bufio.NewReader(in)
	start, err := buffered.Peek(256)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(start, []byte("Salted__")):
		return nil, withHint(fmt.Errorf("%s begins with Salted__: 'openssl enc' made it from a passphrase and a salt", s.in.name), saltedHint)
	case bytes.HasPrefix(start, []byte("U2FsdGVkX1")):
		return nil, withHint(fmt.Errorf("%s begins with Salted__ in base64: 'openssl enc -a' made it from a passphrase and a salt", s.in.name), saltedHint+", after 'base64 -d'")
	case looksLikeHex(start):
		s.warn("%s looks like hex, and is taken as raw bytes; 'xxd -r -p FILE' converts it", s.in.name)
	case base64Text.Match(start):
		s.warn("%s looks like base64, and is taken as raw bytes; 'base64 -d FILE' converts it", s.in.name)
	}
	return buffered, nil
}
