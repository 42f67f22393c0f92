package gpuaes

import (
	"bytes"
	"crypto/cipher"
	"math"
	"math/big"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/aesgpu"
)

func TestLengthsAroundEveryEdge(t *testing.T) {
	// A block, a fold of the hash, a group, every queue once and twice, and a chunk.
	edges := cases(0, 2*BlockSize, 32*BlockSize, 256*BlockSize, 4*testChunk, 8*testChunk, testChunk)
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		c, block := newCipher(t, e, random(0, 16))
		dst, src := make([]byte, 9*testChunk), make([]byte, 9*testChunk)
		for _, op := range operations {
			for _, edge := range edges {
				for n := max(edge-BlockSize-1, 0); n <= edge+BlockSize+1; n++ {
					// Far out, one byte to either side of a block is enough.
					if n%op.unit == 0 && (edge <= testChunk && !testing.Short() || (n+1)%BlockSize <= 2) {
						op.check(t, c, block, n, dst, src)
					}
				}
			}
		}
	})
}

func TestEveryKeySizeAndKindOfMemory(t *testing.T) {
	const n = 5*testChunk + 3*BlockSize
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		// The memory begins at odd addresses.
		plain, pinned, other := make([]byte, 2*n)[1:], newBuffer(t, e, 2*n)[3:], newBuffer(t, e, 2*n)[5:]
		for _, size := range cases(16, 24, 32) {
			c, block := newCipher(t, e, random(size, size))
			for _, op := range operations {
				for _, memory := range cases([][2][]byte{{plain, plain}, {pinned, other}, {plain, pinned}, {pinned, plain}, {pinned, pinned}}...) {
					op.check(t, c, block, n+7/op.unit, memory[0], memory[1])
				}
			}
		}
	})
}

// On a real GPU the message fills every queue with chunks of full size.
func TestLongMessages(t *testing.T) {
	if testing.Short() {
		t.Skip("too long for -short")
	}
	onNewEngines(t, aesgpu.MaxChunk, func(t *testing.T, e *Engine) {
		n := 4*aesgpu.HostPiece + 5*BlockSize
		if found, err := e.find(); err == nil && e.forcesGPU() && found.GPU && found.Name != "emulated H100" {
			n += 8 * aesgpu.MaxChunk
		}
		c, block := newCipher(t, e, random(4, 16))
		memory := [][]byte{newBuffer(t, e, n+2*TagSize), make([]byte, n+2*TagSize)}
		for i, op := range operations {
			op.check(t, c, block, n, memory[i%2], memory[i%2])
		}
	})
}

func TestCTRAcrossWrapsAndFromAnyOffset(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		c, block := newCipher(t, e, random(5, 16))
		check := func(iv []byte, offset uint64, n int) {
			counter := new(big.Int).Add(new(big.Int).SetBytes(iv), new(big.Int).SetUint64(offset/BlockSize))
			stream := cipher.NewCTR(block, counter.FillBytes(make([]byte, BlockSize+1))[1:])
			through(stream.XORKeyStream, make([]byte, offset%BlockSize))
			src, got := random(n, n), make([]byte, n)
			require.NoError(t, c.CTR(t.Context(), got, src, iv, offset))
			require.True(t, bytes.Equal(through(stream.XORKeyStream, src), got), "IV %x, offset %d, %d bytes", iv, offset, n)
		}
		for _, bits := range cases[uint](8, 16, 32, 64, 96, 128) {
			for _, before := range []int64{1, 2, 255, 256, 257, testChunk / BlockSize, testChunk/BlockSize + 1} {
				wrap := new(big.Int).Lsh(big.NewInt(1), bits)
				iv := wrap.Sub(wrap, big.NewInt(before)).FillBytes(make([]byte, BlockSize+1))[1:]
				check(iv, 0, 2*testChunk+1)
				check(iv, 9, 2*testChunk)
			}
		}
		for offset := range uint64(2*BlockSize + 1) {
			for _, n := range cases(0, 1, 15, 16, 17, 50) {
				check(testIV, offset, n)
			}
		}
		for _, offset := range []uint64{1<<36 - 5, 1 << 63, math.MaxUint64} {
			check(bytes.Repeat([]byte{0xff}, BlockSize), offset, 5000)
		}
	})
}

func TestStreamGoesOnWhereItStopped(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		c, block := newCipher(t, e, random(6, 16))
		iv := slices.Clone(testIV)
		stream, err := c.NewCTR(iv)
		require.NoError(t, err)
		clear(iv)
		want := cipher.NewCTR(block, testIV)
		for _, n := range []int{3, 0, 4, 9, 16, 1, testChunk + 30, 15, 100} {
			src := random(n, n)
			require.Equal(t, through(want.XORKeyStream, src), through(stream.XORKeyStream, src))
		}
	})
}

func TestGCMWithAnyAdditionalData(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		c, block := newCipher(t, e, random(7, 16))
		gcm := c.NewGCM()
		assert.Equal(t, []int{12, 16}, []int{gcm.NonceSize(), gcm.Overhead()})
		for _, n := range cases(0, 1, 15, 16, 17, hostHashLimit, hostHashLimit+1, testChunk+BlockSize, 5*testChunk+3) {
			for _, plaintext := range [][]byte{{}, random(n, 100)} {
				additional := random(n, n)
				got := gcm.Seal([]byte("head"), testNonce, plaintext, additional)
				require.Equal(t, append([]byte("head"), sealed(block, plaintext, additional)...), got)
				opened, err := gcm.Open([]byte("top"), testNonce, got[4:], additional)
				require.NoError(t, err)
				require.Equal(t, append([]byte("top"), plaintext...), opened)
			}
		}
	})
}

func TestTamperingReleasesNothing(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		const n = 2*testChunk + 5
		c, block := newCipher(t, e, random(8, 16))
		additional := random(9, hostHashLimit+20)
		message, nonce := sealed(block, random(10, n), additional), slices.Clone(testNonce)
		refused := func(message []byte) {
			dst := make([]byte, n)
			opened, err := c.Open(t.Context(), dst[:0], nonce, message, additional)
			require.ErrorIs(t, err, ErrAuthentication)
			require.Nil(t, opened)
			require.Equal(t, make([]byte, n), dst)
		}
		targets := []*byte{&nonce[0], &nonce[11], &additional[0], &additional[len(additional)-1], &message[0], &message[testChunk], &message[n-1]}
		for i := range TagSize {
			targets = append(targets, &message[n+i])
		}
		for i, b := range cases(targets...) {
			*b ^= 1 << (i % 8)
			refused(message)
			*b ^= 1 << (i % 8)
		}
		for _, length := range []int{0, TagSize - 1, TagSize, len(message) - 1} {
			refused(message[:length])
		}
		_, err := c.Open(t.Context(), nil, nonce, message, additional)
		require.NoError(t, err)
	})
}

func TestConcurrentCallsKeepTheirOwnKeys(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		var all sync.WaitGroup
		for i, op := range slices.Repeat(operations, 2) {
			c, block := newCipher(t, e, random(i, 16))
			in, want := op.prepare(block, random(i, 2*testChunk))
			all.Go(func() {
				got := make([]byte, len(want))
				assert.NoError(t, op.run(t, c, got, in))
				assert.True(t, bytes.Equal(want, got), op.name)
			})
		}
		all.Wait()
	})
}
