package main

import (
	"bufio"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/rows"
)

// lostZeros is how many leading zero bytes a padded ciphertext may have lost to a
// program that wrote it as a number.
const lostZeros = 3

// rsaCipherFlags are the flags of rsa decrypt and rsa encrypt.
type rsaCipherFlags struct {
	*rsaFlags
	maskHash *choice
	label    string
	labelHex []byte
}

func addRSACipherFlags(cmd *cobra.Command, binaryUsage string) *rsaCipherFlags {
	f := &rsaCipherFlags{rsaFlags: addRSAFlags(cmd, binaryUsage, "oaep", "pkcs1", "none")}
	f.maskHash = addHashChoice(cmd, "mgf1-hash", "the `HASH` of OAEP's mask, if it is not --hash", "same")
	cmd.Flags().StringVar(&f.label, "label", "", "OAEP's label, as `TEXT`")
	cmd.Flags().BytesHexVar(&f.labelHex, "label-hex", nil, "OAEP's label, in `HEX`")
	cmd.MarkFlagsMutuallyExclusive("label", "label-hex")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.padding.value != "oaep" && len(f.oaep().Label) > 0 {
			return usagef("only --padding oaep has a label")
		}
		return nil
	}
	return f
}

func (f *rsaCipherFlags) oaep() rsa.OAEPOptions {
	return rsa.OAEPOptions{Hash: rsaHashes[f.hash.value], MGFHash: rsaHashes[f.maskHash.value], Label: append([]byte(f.label), f.labelHex...)}
}

func newRSADecryptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "decrypt --key FILE [FILE]",
		Short: "Decrypt one ciphertext a line",
		Long: `Decrypt the ciphertexts in FILE or standard input: one a line in base64, or raw
as OpenSSL writes them. Plaintexts are written one a line in base64. A ciphertext
that fails is reported with its line number and leaves an empty line.

With --padding pkcs1, whoever learns which of their ciphertexts fail can use the key.`,
		Example: `  mont rsa decrypt --key key.pem ciphertexts.txt -o plaintexts.txt
  mont rsa decrypt --key key.pem --hash sha1 --binary secret.bin -o secret.txt`,
	}
	f := addRSACipherFlags(cmd, "read one raw ciphertext, and write the raw plaintext")
	f.private = true
	cmd.RunE = f.withKey(loadPrivateKey, f.decrypt)
	return cmd
}

func (f *rsaCipherFlags) decrypt(ctx context.Context, s *session, key rsaKey) error {
	op, slack, hint := f.decryption(key)
	asCiphertext := func(data []byte) (rsaItem, error) {
		return rsaItem{data: data}, checkBlockLength("ciphertext", data, key, slack)
	}
	if f.binary {
		err := transformFile(ctx, s, key, op, asCiphertext)
		if errors.Is(err, rsa.ErrDecryption) {
			return withHint(err, hint)
		}
		return err
	}

	in := bufio.NewReader(s.in)
	source, parse := lineSource(rows.NewLines(in)), base64Items(asCiphertext)
	if size := key.public.Size(); startsBinary(in, size) {
		source, parse = &rawBlocks{in: in, size: size}, asCiphertext
	}
	if err := rsaPipeline(s, key, op, parse).run(ctx, s, source); err != nil {
		return err
	}
	hintIfAllFailed(s, hint)
	return nil
}

// decryption also returns how short a ciphertext may be, and what to try when
// none decrypts.
func (f *rsaCipherFlags) decryption(key rsaKey) (op rsaOperation, slack int, hint string) {
	switch f.padding.value {
	case "none":
		return onData(key.private.Raw), 0, "check the key"
	case "pkcs1":
		return onData(key.private.DecryptPKCS1v15), lostZeros, "check the key and --padding"
	}
	hint = "OpenSSL's OAEP hash defaults to SHA-1 (--hash sha1), and its padding to --padding pkcs1"
	if f.hash.value == "sha1" {
		hint = "check the key, the label and --hash; OpenSSL's padding defaults to --padding pkcs1"
	}
	return onData(func(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
		return key.private.DecryptOAEP(ctx, ciphertexts, f.oaep())
	}), lostZeros, hint
}

func newRSAEncryptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "encrypt --key FILE [FILE]",
		Short: "Encrypt one message a line",
		Long: `Encrypt the messages in FILE or standard input, one a line in base64, and write
the ciphertexts one a line in base64. The key may be a public key or a certificate.
Base64 that is wrapped over several lines is several messages: use 'base64 -w0'.`,
		Example: `  printf hello | base64 -w0 | mont rsa encrypt --key public.pem
  mont rsa encrypt --key certificate.pem --binary secret.txt -o secret.bin`,
	}
	f := addRSACipherFlags(cmd, "take the whole input as one message, and write the raw ciphertext")
	cmd.RunE = f.withKey(loadPublicKey, f.encrypt)
	return cmd
}

func (f *rsaCipherFlags) encrypt(ctx context.Context, s *session, key rsaKey) error {
	op, longest := f.encryption(key)
	asMessage := func(data []byte) (rsaItem, error) {
		switch {
		case longest >= 0 && len(data) > longest:
			return rsaItem{}, fmt.Errorf("a message of %d bytes, where this key and padding have room for %d", len(data), longest)
		case f.padding.value == "none" && len(data) < longest:
			return rsaItem{}, fmt.Errorf("a message of %d bytes, where --padding none needs exactly %d", len(data), longest)
		}
		return rsaItem{data: data}, nil
	}
	if f.binary {
		return transformFile(ctx, s, key, op, asMessage)
	}
	return rsaPipeline(s, key, op, base64Items(asMessage)).run(ctx, s, s.messages())
}

// encryption also returns the length of the longest message. That is negative
// if the hash is too long for the key, which op then says.
func (f *rsaCipherFlags) encryption(key rsaKey) (op rsaOperation, longest int) {
	switch f.padding.value {
	case "none":
		return onData(key.public.Raw), key.public.Size()
	case "pkcs1":
		return onData(key.public.EncryptPKCS1v15), key.public.Size() - 11
	}
	return onData(func(ctx context.Context, messages [][]byte) ([][]byte, error) {
		return key.public.EncryptOAEP(ctx, messages, f.oaep())
	}), key.public.Size() - 2*f.oaep().Hash.Size() - 2
}

// base64Items returns a parser of lines, given one of the bytes that they encode.
func base64Items(asItem func(data []byte) (rsaItem, error)) func(text []byte) (rsaItem, error) {
	return func(text []byte) (rsaItem, error) {
		data, err := fromBase64(text)
		if err != nil {
			return rsaItem{}, err
		}
		item, err := asItem(data)
		return item, blameHex(text, err)
	}
}

// transformFile takes the whole input as one item, and writes its raw result.
func transformFile(ctx context.Context, s *session, key rsaKey, op rsaOperation, asItem func(data []byte) (rsaItem, error)) error {
	if err := refuseTerminal(s); err != nil {
		return err
	}
	data, err := readSmall(s.in, key)
	if err != nil {
		return err
	}
	item, err := asItem(data)
	if err != nil {
		return err
	}
	return runOne(ctx, s, op, item)
}
