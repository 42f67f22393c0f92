package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/montgpu/montgpu/gpuaes"
)

func newAESCommand() *cobra.Command {
	return group("aes", "Encrypt and decrypt files with AES",
		newAESDirection("encrypt", "Encrypt a file", map[string]aesMode{"ctr": aesCTR, "cbc": encryptCBC, "gcm": sealGCM}),
		newAESDirection("decrypt", "Decrypt a file", map[string]aesMode{"ctr": aesCTR, "cbc": decryptCBC, "gcm": openGCM}))
}

const aesHelp = `The key's length chooses AES-128, AES-192 or AES-256. Never use an IV twice under a key.

  ctr  as 'openssl enc -K -iv'. It streams, and does not authenticate.
  cbc  the same, with PKCS #7 padding. Encryption runs on one core of the CPU.
  gcm  the ciphertext, then a 16-byte tag. The message is held in memory, and may
       have up to 4 GiB of plaintext. Nothing is written unless the tag is right.`

// aesJob is what a mode works on.
type aesJob struct {
	cipher *gpuaes.Cipher
	iv     []byte
	in     io.Reader
	out    io.Writer
	// size is the input's length, or -1 if that is not known.
	size int64
	// piece is how much is streamed at a time, and limit the most plaintext that is held.
	piece int
	limit int64
}

type aesMode func(context.Context, aesJob) error

func newAESDirection(name, short string, modes map[string]aesMode) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " --mode ctr|cbc|gcm --key-file FILE --iv HEX [FILE]",
		Short: short, Long: short + ".\n\n" + aesHelp, Args: cobra.MaximumNArgs(1),
	}
	options := addOptions(cmd, "opencl")
	options.private = name == "decrypt"
	mode := addChoice(cmd, "mode", "the mode of operation", "ctr", "cbc", "gcm")
	mode.value, cmd.Flag("mode").DefValue = "", ""
	keyFile := cmd.Flags().String("key-file", "", "read the key from `FILE`: 32, 48 or 64 hex digits")
	ivText := cmd.Flags().String("iv", "", "the IV in `HEX`: 32 digits, or 24 for gcm")

	cmd.RunE = options.run(func(ctx context.Context, s *session) error {
		if mode.value == "" || *keyFile == "" || *ivText == "" {
			return usagef("--mode, --key-file and --iv are all needed")
		}
		if s.toTerminal {
			return withHint(usagef("the output is binary, and standard output is a terminal"), "name a file with -o, or use a pipe")
		}
		iv, err := parseIV(*ivText, mode.value)
		if err != nil {
			return err
		}
		key, err := readAESKey(s, *keyFile)
		defer clear(key)
		if err != nil {
			return err
		}
		backends := map[string]gpuaes.Backend{"cuda": gpuaes.CUDA, "opencl": gpuaes.OpenCL, "cpu": gpuaes.CPU}
		engine, err := gpuaes.Open(gpuaes.Config{Backend: backends[s.backend], Logger: s.config().Logger})
		if err != nil {
			return withHint(err, "--backend auto uses the CPU where there is no GPU")
		}
		defer engine.Close()
		cipher, err := engine.NewCipher(key)
		if err != nil {
			return err
		}
		return modes[mode.value](ctx, aesJob{
			cipher: cipher, iv: iv, in: reportingInput{s}, out: s.out, size: s.in.size, piece: 16 << 20, limit: 4 << 30,
		})
	})
	return cmd
}

// reportingInput shows progress as the input is read.
type reportingInput struct{ s *session }

func (r reportingInput) Read(p []byte) (int, error) {
	r.s.console.progress(r.s.in.read.Load(), r.s.in.size)
	return r.s.in.Read(p)
}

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
		return nil, errors.New("is not hex")
	}
	return value, nil
}

func parseIV(text, mode string) ([]byte, error) {
	want := gpuaes.BlockSize
	if mode == "gcm" {
		want = gpuaes.NonceSize
	}
	iv, err := parseHex([]byte(text))
	if err != nil {
		return nil, usagef("--iv %w", err)
	}
	if len(iv) != want {
		return nil, usagef("--iv has %d hex digits, and %s takes %d", 2*len(iv), strings.ToUpper(mode), 2*want)
	}
	return iv, nil
}

func readAESKey(s *session, path string) ([]byte, error) {
	const longest = 4096
	in, err := openBeside(s, "--key-file", path)
	if err != nil {
		return nil, err
	}
	defer in.file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), longest+1))
	defer clear(text)
	if err != nil {
		return nil, err
	}
	key, err := parseHex(text)
	switch {
	case len(text) > longest:
		err = errors.New("is too long to be a key")
	case err == nil && len(key) != 16 && len(key) != 24 && len(key) != 32:
		err = fmt.Errorf("has %d hex digits, and an AES key has 32, 48 or 64", 2*len(key))
	}
	if err != nil {
		return key, withHint(fmt.Errorf("the key file %s %w", in.name, err), "'openssl rand -hex 32' writes a new key")
	}
	return key, nil
}
