package gpuaes

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestZeroValuesGiveErrors(t *testing.T) {
	ctx, block := t.Context(), make([]byte, BlockSize)
	for _, c := range []*Cipher{nil, {}} {
		_, sealErr := c.Seal(ctx, nil, block[:NonceSize], block, nil)
		_, openErr := c.NewGCM().Open(nil, block[:NonceSize], block, nil)
		_, streamErr := c.NewCTR(block)
		for i, err := range []error{
			sealErr, openErr, streamErr,
			c.CTR(ctx, block, block, block, 0),
			c.CTROnDevice(ctx, 16, 16, 16, block, 0),
			c.EncryptCBC(ctx, block, block, block),
			c.DecryptCBC(ctx, block, block, block),
			c.EncryptBlocks(ctx, block, block),
			c.DecryptBlocks(ctx, block, block),
		} {
			assert.ErrorIs(t, err, errZeroCipher, "call %d", i)
		}
	}
	var e Engine
	_, err := e.NewCipher(block)
	assert.ErrorIs(t, err, errZeroEngine)
	_, err = e.NewBuffer(1)
	assert.ErrorIs(t, err, errZeroEngine)
	assert.NoError(t, e.Close())
	assert.NoError(t, new(Buffer).Close())
}

func TestBufferBeyondTheMemory(t *testing.T) {
	e, err := Open(Config{Backend: CPU})
	require.NoError(t, err)
	defer e.Close()
	for _, n := range []int{math.MaxInt, min(math.MaxInt, 1<<46)} {
		_, err := e.NewBuffer(n)
		assert.ErrorIs(t, err, ErrInvalid)
		assert.ErrorContains(t, err, "not enough memory")
	}
}
