package gpuaes

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

// testChunk is small so that tests reach every queue, and is no multiple of a
// group or of a run of counters.
const testChunk = 600 * BlockSize

func openEngine(t *testing.T, config Config, driver device.Driver, chunk int, feature string) *Engine {
	t.Helper()
	e, err := open(config, driver, chunk)
	if errors.Is(err, ErrNoDevice) {
		need.Or(t, feature, err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Close()) })
	return e
}

type engineTest func(*testing.T, *Engine)

// An OpenCL engine takes seconds to start and to compile its kernels, so tests share one.
var sharedOpenCL = sync.OnceValues(func() (*Engine, error) { return open(Config{Backend: OpenCL}, nil, testChunk) })

// onEveryBackend runs a test on the CPU, on the emulator, and on the devices that there are.
func onEveryBackend(t *testing.T, test engineTest) {
	onEngines(t, test, func(t *testing.T, name string) *Engine {
		if name != "opencl" {
			return newEngine(t, name, testChunk)
		}
		e, err := sharedOpenCL()
		if errors.Is(err, ErrNoDevice) {
			need.Or(t, name, err)
		}
		require.NoError(t, err)
		return e
	})
}

// onNewEngines is onEveryBackend with no engine shared.
func onNewEngines(t *testing.T, chunk int, test engineTest) {
	onEngines(t, test, func(t *testing.T, name string) *Engine { return newEngine(t, name, chunk) })
}

var testBackends = map[string]Backend{"cpu": CPU, "emulator": CUDA, "gpu": CUDA, "opencl": OpenCL}

func newEngine(t *testing.T, name string, chunk int) *Engine {
	var driver device.Driver = device.CUDA{}
	if name == "emulator" {
		driver = emulator.New(t, emulator.Hopper())
	}
	return openEngine(t, Config{Backend: testBackends[name]}, driver, chunk, name)
}

func onEngines(t *testing.T, test engineTest, engine func(t *testing.T, name string) *Engine) {
	t.Parallel()
	for name, backend := range testBackends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := engine(t, name)
			before := e.Stats().GPUBytes
			test(t, e)
			assert.Equal(t, backend != CPU, e.Stats().GPUBytes > before)
		})
	}
}

// cases returns them all, or under -short only the last.
func cases[T any](all ...T) []T {
	if testing.Short() {
		return all[len(all)-1:]
	}
	return all
}

func random(seed, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(b)
	return b
}

func unhex(t *testing.T, s string) []byte {
	b, err := hex.DecodeString(s)
	require.NoError(t, err)
	return b
}

func newCipher(t *testing.T, e *Engine, key []byte) (*Cipher, cipher.Block) {
	c, err := e.NewCipher(key)
	require.NoError(t, err)
	block, err := aes.NewCipher(key)
	require.NoError(t, err)
	return c, block
}

func newBuffer(t *testing.T, e *Engine, n int) []byte {
	b, err := e.NewBuffer(n)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b.Bytes()
}

// operation is a method of Cipher beside what crypto/cipher gives for it.
type operation struct {
	name string
	// unit divides the length of every input.
	unit int
	// prepare returns an input and its right output, from random data.
	prepare func(block cipher.Block, data []byte) (in, want []byte)
	// run writes to the start of dst.
	run func(t *testing.T, c *Cipher, dst, src []byte) error
}

var (
	testIV    = random(1, BlockSize)
	testNonce = random(2, NonceSize)
	testAAD   = random(3, 21)
)

func eachBlock(f func(dst, src []byte), src []byte) []byte {
	dst := make([]byte, len(src))
	for i := 0; i < len(src); i += BlockSize {
		f(dst[i:], src[i:])
	}
	return dst
}

func through(f func(dst, src []byte), src []byte) []byte {
	dst := make([]byte, len(src))
	f(dst, src)
	return dst
}

func sealed(block cipher.Block, plaintext, additionalData []byte) []byte {
	gcm, _ := cipher.NewGCM(block)
	return gcm.Seal(nil, testNonce, plaintext, additionalData)
}

var operations = []operation{
	{"CTR", 1,
		func(b cipher.Block, data []byte) (_, _ []byte) {
			return data, through(cipher.NewCTR(b, testIV).XORKeyStream, data)
		},
		func(t *testing.T, c *Cipher, dst, src []byte) error { return c.CTR(t.Context(), dst, src, testIV, 0) }},
	{"EncryptBlocks", BlockSize,
		func(b cipher.Block, data []byte) (_, _ []byte) { return data, eachBlock(b.Encrypt, data) },
		func(t *testing.T, c *Cipher, dst, src []byte) error { return c.EncryptBlocks(t.Context(), dst, src) }},
	{"DecryptBlocks", BlockSize,
		func(b cipher.Block, data []byte) (_, _ []byte) { return data, eachBlock(b.Decrypt, data) },
		func(t *testing.T, c *Cipher, dst, src []byte) error { return c.DecryptBlocks(t.Context(), dst, src) }},
	{"DecryptCBC", BlockSize,
		func(b cipher.Block, data []byte) (_, _ []byte) {
			return through(cipher.NewCBCEncrypter(b, testIV).CryptBlocks, data), data
		},
		func(t *testing.T, c *Cipher, dst, src []byte) error {
			return c.DecryptCBC(t.Context(), dst, src, testIV)
		}},
	{"Seal", 1,
		func(b cipher.Block, data []byte) (_, _ []byte) { return data, sealed(b, data, testAAD) },
		func(t *testing.T, c *Cipher, dst, src []byte) error {
			_, err := c.Seal(t.Context(), dst[:0], testNonce, src, testAAD)
			return err
		}},
	{"Open", 1,
		func(b cipher.Block, data []byte) (_, _ []byte) { return sealed(b, data, testAAD), data },
		func(t *testing.T, c *Cipher, dst, src []byte) error {
			_, err := c.Open(t.Context(), dst[:0], testNonce, src, testAAD)
			return err
		}},
}

// check runs the operation on n random bytes, from the start of srcMemory to the
// start of dstMemory. Each has room for n + 2·TagSize bytes, and they may be the same.
func (op operation) check(t *testing.T, c *Cipher, block cipher.Block, n int, dstMemory, srcMemory []byte) {
	t.Helper()
	in, want := op.prepare(block, random(n, n))
	copy(dstMemory, random(n+1, n+2*TagSize))
	src := srcMemory[:copy(srcMemory, in)]
	after := string(dstMemory[len(want):][:TagSize])
	require.NoError(t, op.run(t, c, dstMemory, src), "%s of %d bytes", op.name, n)
	require.True(t, string(want) == string(dstMemory[:len(want)]), "%s of %d bytes is wrong", op.name, n)
	require.Equal(t, after, string(dstMemory[len(want):][:TagSize]), "%s of %d bytes wrote past its end", op.name, n)
}
