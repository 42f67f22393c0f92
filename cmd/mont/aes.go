package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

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
	cipher  *gpuaes.Cipher
	key, iv []byte
	// associated is what GCM authenticates beside the message.
	associated []byte
	in         io.Reader
	out        io.Writer
	// size is the input's length, or -1 if that is not known.
	size int64
	// piece is how much is streamed at a time, and limit the most plaintext that is held.
	piece int
	limit int64
}

type aesMode func(context.Context, aesJob) error

// aesFlags are the flags of aes encrypt and aes decrypt.
type aesFlags struct {
	decrypting           bool
	modes                map[string]aesMode
	mode                 *choice
	keyFile, iv, aadFile string
}

func newAESDirection(name, short string, modes map[string]aesMode) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " --mode ctr|cbc|gcm --key-file FILE --iv HEX [FILE]",
		Short: short, Long: short + ".\n\n" + aesHelp, Args: cobra.MaximumNArgs(1),
	}
	f := &aesFlags{decrypting: name == "decrypt", modes: modes}
	options := addOptions(cmd, "opencl")
	options.private = f.decrypting
	f.mode = addChoice(cmd, "mode", "the mode of operation", "ctr", "cbc", "gcm")
	f.mode.value, cmd.Flag("mode").DefValue = "", ""
	cmd.Flags().StringVar(&f.keyFile, "key-file", "", "read the key from `FILE`: 32, 48 or 64 hex digits")
	cmd.Flags().StringVar(&f.iv, "iv", "", "the IV in `HEX`: 32 digits, or 24 for gcm, which decrypts with any length")
	cmd.Flags().StringVar(&f.aadFile, "aad-file", "", "for gcm, read the associated data from `FILE`, byte for byte")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case f.mode.value == "" || f.keyFile == "" || f.iv == "":
			return usagef("--mode, --key-file and --iv are all needed")
		case cmd.Flags().Changed("aad-file") && f.aadFile == "":
			return usagef("--aad-file needs the name of a file")
		case f.aadFile != "" && f.mode.value != "gcm":
			return usagef("only --mode gcm has associated data")
		case f.aadFile == "-" && f.keyFile == "-":
			return usagef("--aad-file and --key-file cannot both come from standard input")
		}
		return nil
	}
	cmd.RunE = options.run(f.run)
	return cmd
}

func (f *aesFlags) run(ctx context.Context, s *session) (err error) {
	if s.toTerminal {
		return withHint(usagef("the output is binary, and standard output is a terminal"), "name a file with -o, or use a pipe")
	}
	job := aesJob{in: reportingInput{s}, out: s.out, size: s.in.size, piece: 16 << 20, limit: 4 << 30}
	if job.iv, err = f.parseIV(); err != nil {
		return err
	}
	job.key, err = f.readKey(s)
	defer clear(job.key)
	if err != nil {
		return err
	}
	if job.associated, err = f.readAssociated(s); err != nil {
		return err
	}
	if f.decrypting {
		if job.in, err = checkCiphertext(s, job.in); err != nil {
			return err
		}
	}
	backends := map[string]gpuaes.Backend{"cuda": gpuaes.CUDA, "opencl": gpuaes.OpenCL, "cpu": gpuaes.CPU}
	engine, err := gpuaes.Open(gpuaes.Config{Backend: backends[s.backend], Logger: s.config().Logger})
	if err != nil {
		return withHint(err, "--backend auto uses the CPU where there is no GPU")
	}
	defer engine.Close()
	if job.cipher, err = engine.NewCipher(job.key); err != nil {
		return err
	}
	return f.modes[f.mode.value](ctx, job)
}

// reportingInput shows progress as the input is read.
type reportingInput struct{ s *session }

func (r reportingInput) Read(p []byte) (int, error) {
	r.s.console.progress(r.s.in.read.Load(), r.s.in.size)
	return r.s.in.Read(p)
}
