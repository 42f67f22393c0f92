package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

const verifyHint = "check the key, --hash and --padding; OpenSSL signs with --padding pkcs1 by default"

// rsaSignatureFlags are the flags of rsa sign and rsa verify.
type rsaSignatureFlags struct {
	*rsaFlags
	signatures string
}

func (f *rsaSignatureFlags) digest(message io.Reader) (rsaItem, error) {
	h := rsaHashes[f.hash.value].New()
	_, err := io.Copy(h, message)
	return rsaItem{data: h.Sum(nil)}, err
}

func (f *rsaSignatureFlags) digestLine(text []byte) (rsaItem, error) {
	message, err := fromBase64(text)
	if err != nil {
		return rsaItem{}, err
	}
	return f.digest(bytes.NewReader(message))
}

func newRSASignCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sign --key FILE [FILE]",
		Short: "Hash and sign one message a line",
		Long: `Hash and sign the messages in FILE or standard input, one a line in base64, and
write the signatures one a line in base64. PSS's salt is as long as the hash.
Base64 that is wrapped over several lines is several messages: use 'base64 -w0'.`,
		Example: `  mont rsa sign --key key.pem messages.txt -o signatures.txt
  mont rsa sign --key key.pem --padding pkcs1 --binary release.tar -o release.sig`,
	}
	f := &rsaSignatureFlags{rsaFlags: addRSAFlags(cmd, "take the whole input as one message, and write the raw signature", "pss", "pkcs1")}
	cmd.RunE = f.withKey(loadPrivateKey, f.sign)
	return cmd
}

func (f *rsaSignatureFlags) sign(ctx context.Context, s *session, key rsaKey) error {
	hash := rsaHashes[f.hash.value]
	op := onData(func(ctx context.Context, digests [][]byte) ([][]byte, error) {
		if f.padding.value == "pkcs1" {
			return key.private.SignPKCS1v15(ctx, digests, hash)
		}
		if key.hasParameters() {
			return key.private.SignPSSWith(ctx, digests, batchrsa.PSSParameters(*key.pss))
		}
		return key.private.SignPSS(ctx, digests, rsa.PSSOptions{Hash: hash, SaltLength: rsa.PSSSaltLengthEqualsHash})
	})
	if !f.binary {
		return rsaPipeline(s, key, op, f.digestLine).run(ctx, s, s.messages())
	}
	if err := refuseTerminal(s); err != nil {
		return err
	}
	item, err := f.digest(s.in)
	if err != nil {
		return err
	}
	return runOne(ctx, s, op, item)
}

func newRSAVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify --key FILE --signature FILE [FILE]",
		Short: "Check one signature a line",
		Long: `Check the messages in FILE or standard input against the signatures on the same
lines of --signature, all in base64. A good one gives the line "valid". Any other is
reported with its line number, leaves an empty line, and makes the exit status 1.

A raw signature, as OpenSSL writes it, is checked against the whole input.
The key may be a public key or a certificate. PSS's salt may have any length.`,
		Example: `  mont rsa verify --key public.pem --signature signatures.txt messages.txt
  mont rsa verify --key public.pem --padding pkcs1 --signature release.sig release.tar`,
	}
	f := &rsaSignatureFlags{rsaFlags: addRSAFlags(cmd, "take the whole input as one message, even if its signature is in base64", "pss", "pkcs1")}
	cmd.Flags().StringVar(&f.signatures, "signature", "", "read the signatures from `FILE`")
	cmd.RunE = f.withKey(loadPublicKey, f.verify)
	return cmd
}

// verification gives verdict as every item's result. The error tells which have it.
func (f *rsaSignatureFlags) verification(key rsaKey, verdict string) rsaOperation {
	return func(ctx context.Context, items []rsaItem) ([][]byte, error) {
		digests, signatures := make([][]byte, len(items)), make([][]byte, len(items))
		for i, item := range items {
			digests[i], signatures[i] = item.data, item.signature
		}
		hash, verdicts := rsaHashes[f.hash.value], slices.Repeat([][]byte{[]byte(verdict)}, len(items))
		if f.padding.value == "pkcs1" {
			return verdicts, key.public.VerifyPKCS1v15(ctx, digests, signatures, hash)
		}
		if key.hasParameters() {
			return verdicts, key.public.VerifyPSSWith(ctx, digests, signatures, batchrsa.PSSParameters(*key.pss))
		}
		return verdicts, key.public.VerifyPSS(ctx, digests, signatures, rsa.PSSOptions{Hash: hash})
	}
}

func (f *rsaSignatureFlags) verify(ctx context.Context, s *session, key rsaKey) error {
	if f.signatures == "" {
		return usagef("--signature is needed")
	}
	file, err := openBeside(s, "--signature", f.signatures)
	if err != nil {
		return err
	}
	defer file.file.Close()
	signatures := bufio.NewReader(file)
	if raw := startsBinary(signatures, key.public.Size()); raw || f.binary {
		return f.verifyFile(ctx, s, key, signatures, raw)
	}

	p := rsaPipeline(s, key, f.verification(key, "valid"), func(text []byte) (rsaItem, error) {
		message, signature, _ := bytes.Cut(text, []byte{'\n'})
		item, err := f.digestLine(message)
		if err == nil {
			item.signature, err = signatureFromBase64(signature, key)
		}
		return item, err
	})
	p.format = func(dst, verdict []byte) []byte { return append(dst, verdict...) }
	if err := p.run(ctx, s, &pairedLines{messages: lineCursor{source: s.messages()}, signatures: lineCursor{source: newMessageLines(signatures)}}); err != nil {
		return err
	}
	if s.items == 0 {
		return errors.New("there is nothing to verify")
	}
	hintIfAllFailed(s, verifyHint)
	return nil
}

func signatureFromBase64(text []byte, key rsaKey) ([]byte, error) {
	signature, err := fromBase64(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the signature is %w", err)
	case len(signature) == 0:
		return nil, errors.New("there is no signature")
	}
	return signature, blameHex(text, checkSignatureLength(signature, key))
}

// checkSignatureLength refuses a short signature, as RFC 8017 and OpenSSL do.
func checkSignatureLength(signature []byte, key rsaKey) error {
	size := key.public.Size()
	if lost := size - len(signature); lost > 0 && lost <= lostZeros {
		return withHint(fmt.Errorf("a signature of %d bytes, where this key's have %d: it may have lost a leading zero byte", len(signature), size),
			fmt.Sprintf("a program that writes it as a number does that; 'head -c %d /dev/zero | cat - FILE' mends a raw signature", lost))
	}
	return checkBlockLength("signature", signature, key, 0)
}

// verifyFile checks one signature of the whole input.
func (f *rsaSignatureFlags) verifyFile(ctx context.Context, s *session, key rsaKey, from io.Reader, raw bool) error {
	signature, err := io.ReadAll(io.LimitReader(from, rows.MaxLine))
	if err != nil {
		return err
	}
	if raw {
		err = checkSignatureLength(signature, key)
	} else {
		signature, err = signatureFromBase64(signature, key)
	}
	if err != nil {
		return err
	}
	item, err := f.digest(s.in)
	if err != nil {
		return err
	}
	item.signature = signature
	err = runOne(ctx, s, f.verification(key, "valid\n"), item)
	if errors.Is(err, rsa.ErrVerification) {
		return withHint(err, verifyHint)
	}
	return err
}

// lineCursor gives a source's lines one at a time.
type lineCursor struct {
	source lineSource
	ahead  []rows.Line
}

func (c *lineCursor) next() (line rows.Line, err error) {
	if len(c.ahead) == 0 {
		if c.ahead, err = c.source.Read(); err != nil {
			return rows.Line{}, err
		}
	}
	line, c.ahead = c.ahead[0], c.ahead[1:]
	return line, nil
}

// pairedLines joins each message to its signature, with a line feed between them.
type pairedLines struct{ messages, signatures lineCursor }

func (p *pairedLines) Read() (lines []rows.Line, err error) {
	for len(lines) == 0 || len(p.messages.ahead) > 0 && len(p.signatures.ahead) > 0 {
		message, noMessage := p.messages.next()
		signature, noSignature := p.signatures.next()
		for _, err := range []error{noMessage, noSignature} {
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
		}
		switch {
		case noMessage != nil && noSignature != nil:
			return nil, io.EOF
		case noMessage != nil:
			message = rows.Line{Number: signature.Number, Err: errors.New("there is a signature but no message")}
		case message.Err == nil && signature.Err == nil:
			message.Text = slices.Concat(message.Text, []byte{'\n'}, signature.Text)
		case message.Err == nil:
			message.Text, message.Err = nil, signature.Err
		}
		lines = append(lines, message)
	}
	return lines, nil
}
