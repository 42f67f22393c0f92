package main

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/files/keyfile"
	"github.com/montgpu/montgpu/internal/files/rows"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

func newRSACommand() *cobra.Command {
	return group("rsa", "Decrypt, encrypt, sign and verify in batches",
		newRSADemoCommand(), newRSADecryptCommand(), newRSAEncryptCommand(), newRSASignCommand(), newRSAVerifyCommand())
}

var rsaHashes = map[string]crypto.Hash{
	"sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
	"sha3-256": crypto.SHA3_256, "sha3-384": crypto.SHA3_384, "sha3-512": crypto.SHA3_512,
}

// addHashChoice defines a flag for a hash, with first as its default.
func addHashChoice(cmd *cobra.Command, name, usage, first string) *choice {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(rsaHashes)), func(name string) bool { return name == first })
	return addChoice(cmd, name, usage, append([]string{first}, others...)...)
}

// rsaFlags are the flags of every command that takes a key.
type rsaFlags struct {
	*options
	key, passphraseFile string
	padding, hash       *choice
	binary              bool
}

func addRSAFlags(cmd *cobra.Command, binaryUsage string, paddings ...string) *rsaFlags {
	f := &rsaFlags{
		options: addOptions(cmd),
		padding: addChoice(cmd, "padding", "the padding", paddings...),
		hash:    addHashChoice(cmd, "hash", "the padding's `HASH`: sha1, sha224, sha256, sha384, sha512, sha3-256, sha3-384 or sha3-512", "sha256"),
	}
	cmd.Flags().StringVar(&f.key, "key", "", "read the key from `FILE`: PEM, DER, PKCS #12, OpenSSH or JWK")
	cmd.Flags().StringVar(&f.passphraseFile, "passphrase-file", "", "the first line of `FILE` unlocks an encrypted key")
	cmd.Flags().BoolVar(&f.binary, "binary", false, binaryUsage)
	cmd.Args = cobra.MaximumNArgs(1)
	return f
}

// rsaKey is a key on an engine. The private half is nil unless it was asked for.
type rsaKey struct {
	public  *batchrsa.PublicKey
	private *batchrsa.PrivateKey
	// pss is set if the key is for PSS signatures only.
	pss *keyfile.PSS
}

// hasParameters reports whether the key names its own hashes and salt length.
func (k rsaKey) hasParameters() bool { return k.pss != nil && k.pss.Hash != 0 }

// keyLoader is loadPublicKey or loadPrivateKey.
type keyLoader func(engine *montgomery.Engine, file, passphrase []byte) (rsaKey, error)

func loadPublicKey(engine *montgomery.Engine, file, passphrase []byte) (rsaKey, error) {
	key, err := keyfile.Public(file, passphrase)
	if err != nil {
		return rsaKey{}, err
	}
	public, err := batchrsa.NewPublicKey(engine, key.Public)
	return rsaKey{public: public, pss: key.PSS}, err
}

func loadPrivateKey(engine *montgomery.Engine, file, passphrase []byte) (rsaKey, error) {
	key, err := keyfile.Private(file, passphrase)
	if err != nil {
		return rsaKey{}, err
	}
	private, err := batchrsa.NewPrivateKey(engine, key.Private)
	if err != nil {
		return rsaKey{}, err
	}
	return rsaKey{private.Public(), private, key.PSS}, nil
}

// withKey returns a cobra RunE that loads the key and then does the work.
func (f *rsaFlags) withKey(load keyLoader, work func(context.Context, *session, rsaKey) error) func(*cobra.Command, []string) error {
	return f.run(func(ctx context.Context, s *session) error {
		if f.key == "" {
			return usagef("--key is needed")
		}
		file, err := readBeside(s, "--key", f.key, keyfile.MaxSize)
		defer clear(file)
		if err != nil {
			return err
		}
		passphrase, err := readPassphrase(s, f.passphraseFile)
		defer clear(passphrase)
		if err != nil {
			return err
		}
		engine, err := s.engine()
		if err != nil {
			return err
		}
		defer engine.Close()
		key, err := load(engine, file, passphrase)
		if err != nil {
			return explainKey(f.key, err)
		}
		if key.private != nil {
			defer key.private.Close()
		}
		if key.pss != nil {
			if err := f.followPSS(key.pss); err != nil {
				return err
			}
		}
		return work(ctx, s, key)
	})
}

// followPSS refuses flags that a key of type RSA-PSS forbids, and makes its hash the default.
func (f *rsaFlags) followPSS(rules *keyfile.PSS) error {
	if f.padding.value != "pss" {
		return fmt.Errorf("%s: a key of type RSA-PSS only signs and verifies, with --padding pss", f.key)
	}
	for name, hash := range rsaHashes {
		if hash != rules.Hash {
			continue
		}
		if f.hash.given && f.hash.value != name {
			return fmt.Errorf("%s: this RSA-PSS key allows only --hash %s", f.key, name)
		}
		f.hash.value = name
	}
	return nil
}

// readPassphrase returns nil only if there is no file.
func readPassphrase(s *session, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	in, err := openBeside(s, "--passphrase-file", path)
	if err != nil {
		return nil, err
	}
	defer in.file.Close()
	source := rows.NewLines(in)
	source.KeepBlank = true
	lines, err := source.Read()
	switch {
	case errors.Is(err, io.EOF):
		return []byte{}, nil
	case err != nil:
		return nil, err
	case lines[0].Err != nil:
		return nil, fmt.Errorf("%s: %w", in.name, lines[0].Err)
	}
	return append([]byte{}, lines[0].Text...), nil
}

func explainKey(path string, err error) error {
	err = fmt.Errorf("%s: %w", path, err)
	switch _, hasHint := errors.AsType[hinted](err); {
	case hasHint:
		return err
	case errors.Is(err, keyfile.ErrNeedsPassphrase):
		return withHint(err, "put it in a file, and name that with --passphrase-file")
	case errors.Is(err, keyfile.ErrWrongPassphrase):
		return withHint(err, "the passphrase is the whole first line of --passphrase-file, spaces included")
	case errors.Is(err, keyfile.ErrUnsupported):
		return withHint(err, "'openssl rsa -in FILE -traditional' writes most RSA keys in a form that mont reads")
	}
	return err
}
