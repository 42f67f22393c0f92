package main

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/iotest"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

func init() {
	// "unhex OUT HEX" writes those bytes.
	scriptCommands["unhex"] = func(ts *testscript.TestScript, _ bool, args []string) {
		data, err := hex.DecodeString(args[1])
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
	}
	// "resize FILE N" cuts a file short, or extends it with a hole.
	scriptCommands["resize"] = func(ts *testscript.TestScript, _ bool, args []string) {
		n, err := strconv.ParseInt(args[1], 10, 64)
		ts.Check(err)
		ts.Check(os.Truncate(ts.MkAbs(args[0]), n))
	}
}

func aesTestBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(b)
	return b
}

var aesTestKey, aesTestIV = aesTestBytes(32), aesTestBytes(16)

// runAESMode streams in pieces of 32 bytes, and holds at most 100.
func runAESMode(t *testing.T, mode aesMode, ivSize int, in io.Reader, size int) ([]byte, error) {
	engine, err := gpuaes.Open(gpuaes.Config{Backend: gpuaes.CPU})
	require.NoError(t, err)
	defer engine.Close()
	c, err := engine.NewCipher(aesTestKey)
	require.NoError(t, err)
	out := bytes.NewBuffer([]byte{})
	err = mode(t.Context(), aesJob{cipher: c, key: aesTestKey, iv: aesTestIV[:ivSize], in: in, out: out, size: int64(size), piece: 32, limit: 100})
	return out.Bytes(), err
}

func TestAESModesAtEveryLength(t *testing.T) {
	block, err := aes.NewCipher(aesTestKey)
	require.NoError(t, err)
	gcm, err := cipher.NewGCM(block)
	require.NoError(t, err)
	for n := range 101 {
		plaintext := aesTestBytes(n)
		ctr, cbc := slices.Clone(plaintext), slices.Concat(plaintext, bytes.Repeat([]byte{byte(16 - n%16)}, 16-n%16))
		cipher.NewCTR(block, aesTestIV).XORKeyStream(ctr, ctr)
		cipher.NewCBCEncrypter(block, aesTestIV).CryptBlocks(cbc, cbc)
		sealed := gcm.Seal(nil, aesTestIV[:12], plaintext, nil)
		for i, c := range []struct {
			mode     aesMode
			ivSize   int
			in, want []byte
		}{
			{aesCTR, 16, plaintext, ctr}, {encryptCBC, 16, plaintext, cbc}, {decryptCBC, 16, cbc, plaintext},
			{sealGCM, 12, plaintext, sealed}, {openGCM, 12, sealed, plaintext},
		} {
			for _, size := range []int{-1, 0, len(c.in)} { // a pipe, a file that has grown, a file
				got, err := runAESMode(t, c.mode, c.ivSize, iotest.HalfReader(bytes.NewReader(c.in)), size)
				require.NoError(t, err)
				require.Equal(t, c.want, got, "case %d, %d bytes", i, n)
			}
			broken := errors.New("broken disk")
			_, err := runAESMode(t, c.mode, c.ivSize, io.MultiReader(bytes.NewReader(c.in), iotest.ErrReader(broken)), -1)
			require.ErrorIs(t, err, broken)
		}
	}
}

func TestGCMRefusesAPipePastTheLimit(t *testing.T) {
	for n, mode := range map[int]aesMode{101: sealGCM, 117: openGCM} {
		out, err := runAESMode(t, mode, 12, bytes.NewReader(make([]byte, n)), -1)
		assert.ErrorContains(t, err, "at most 100 bytes of plaintext")
		assert.Empty(t, out)
	}
}

func TestEveryByteOfThePaddingIsChecked(t *testing.T) {
	for n := range 256 {
		for changed := range 31 {
			padded := bytes.Repeat([]byte{byte(n)}, 32)
			padded[changed]++
			plaintext, err := unpad(padded)
			require.Equal(t, n >= 1 && n <= 16 && changed < 32-n, err == nil)
			if err == nil {
				require.Len(t, plaintext, 32-n)
			}
		}
	}
}

func TestAESAgreesWithOpenSSL(t *testing.T) {
	t.Parallel()
	_, err := exec.LookPath("openssl")
	need.Or(t, "openssl", err)
	output := func(t *testing.T, in []byte, name string, args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(in), t.Output(), append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		out, err := cmd.Output()
		require.NoError(t, err)
		return out
	}
	const iv = "fffffffffffffffffffffffffffffff0" // the counter wraps
	for _, c := range []struct {
		backend        gpuaes.Backend
		feature        string
		keySize, bytes int
	}{{gpuaes.Auto, "", 32, 16<<20 + 5}, {gpuaes.CPU, "", 24, 4096}, {gpuaes.OpenCL, "opencl", 16, 70_001}, {gpuaes.CUDA, "gpu", 32, 33 << 20}} {
		t.Run(c.backend.String(), func(t *testing.T) {
			t.Parallel()
			if testing.Short() && c.feature != "" {
				t.Skip("starts a device five times, which is too long for -short")
			}
			engine, err := gpuaes.Open(gpuaes.Config{Backend: c.backend})
			need.Or(t, c.feature, err)
			require.NoError(t, engine.Close())
			key, keyFile := hex.EncodeToString(aesTestKey[:c.keySize]), filepath.Join(t.TempDir(), "key")
			require.NoError(t, os.WriteFile(keyFile, []byte(key), 0o600))
			plaintext := aesTestBytes(c.bytes)
			for _, mode := range []string{"ctr", "cbc"} {
				t.Run(mode, func(t *testing.T) {
					t.Parallel()
					want := output(t, plaintext, "openssl", "enc", fmt.Sprintf("-aes-%d-%s", 8*c.keySize, mode), "-K", key, "-iv", iv)
					mont := func(direction string, in []byte) []byte {
						return output(t, in, "mont", "aes", direction, "--mode", mode, "--key-file", keyFile, "--iv", iv, "--backend", c.backend.String())
					}
					assert.True(t, bytes.Equal(want, mont("encrypt", plaintext)))
					assert.True(t, bytes.Equal(plaintext, mont("decrypt", want)))
				})
			}
		})
	}
}

func TestGCMOpensEveryNonceLength(t *testing.T) {
	block, err := aes.NewCipher(aesTestKey)
	require.NoError(t, err)
	for size := 1; size <= len(aesTestIV); size++ {
		gcm, err := cipher.NewGCMWithNonceSize(block, size)
		require.NoError(t, err)
		sealed := gcm.Seal(nil, aesTestIV[:size], aesTestBytes(50), nil)
		got, err := runAESMode(t, openGCM, size, bytes.NewReader(sealed), -1)
		require.NoError(t, err)
		require.Equal(t, aesTestBytes(50), got)
		sealed[0]++
		got, err = runAESMode(t, openGCM, size, bytes.NewReader(sealed), -1)
		require.ErrorIs(t, err, gpuaes.ErrAuthentication)
		require.Empty(t, got)
	}
}
