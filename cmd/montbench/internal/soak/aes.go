package soak

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/montgomery"
)

// message is the operands of a call of AES. The whole output counts as one result.
type message struct {
	engine        *gpuaes.Engine
	key, iv, data []byte
	// block is the oracle.
	block cipher.Block
}

// message draws one whose length is a multiple of a unit. Only a GPU gets long ones.
func (d *draw) message(unit int) message {
	most := d.limits.bytes
	if d.engine.AES.Stats().Device == "" {
		most = min(most, 1<<20)
	}
	m := message{engine: d.engine.AES, key: d.bytes(16 + 8*d.IntN(3)), iv: d.bytes(aes.BlockSize), data: d.bytes(unit * d.upTo(most/unit))}
	m.block, _ = aes.NewCipher(m.key) // the key has a valid length
	return m
}

// call returns the one that holds a method's output against the oracle's.
func (m message) call(method func(context.Context, *gpuaes.Cipher) ([]byte, error), oracle func() []byte) call {
	return call{
		shape: fmt.Sprintf("%d bytes with a key of %d", len(m.data), len(m.key)),
		count: 1,
		run: func(ctx context.Context) (results, error) {
			c, err := m.engine.NewCipher(m.key)
			if err != nil {
				return results{}, err
			}
			out, err := method(ctx, c)
			if err != nil {
				return results{}, err // the output is then undefined
			}
			return results{packed: montgomery.Packed{Data: out, Width: len(out)}}, nil
		},
		want: func() []*big.Int { return []*big.Int{new(big.Int).SetBytes(oracle())} },
	}
}

// keepingLength is call for a mode whose output is as long as its input.
func (m message) keepingLength(method func(c *gpuaes.Cipher, ctx context.Context, dst, src []byte) error, oracle func(dst, src []byte)) call {
	return m.call(func(ctx context.Context, c *gpuaes.Cipher) ([]byte, error) {
		dst := make([]byte, len(m.data))
		return dst, method(c, ctx, dst, m.data)
	}, func() []byte {
		dst := make([]byte, len(m.data))
		oracle(dst, m.data)
		return dst
	})
}

func aesCTR(d *draw) call {
	m := d.message(1)
	method := func(c *gpuaes.Cipher, ctx context.Context, dst, src []byte) error {
		return c.CTR(ctx, dst, src, m.iv, 0)
	}
	return m.keepingLength(method, cipher.NewCTR(m.block, m.iv).XORKeyStream)
}

func aesBlocks(d *draw) call {
	m := d.message(aes.BlockSize)
	eachBlock := func(crypt func(dst, src []byte)) func(dst, src []byte) {
		return func(dst, src []byte) {
			for at := 0; at < len(src); at += aes.BlockSize {
				crypt(dst[at:], src[at:])
			}
		}
	}
	switch d.IntN(3) {
	case 0:
		return m.keepingLength((*gpuaes.Cipher).EncryptBlocks, eachBlock(m.block.Encrypt))
	case 1:
		return m.keepingLength((*gpuaes.Cipher).DecryptBlocks, eachBlock(m.block.Decrypt))
	}
	method := func(c *gpuaes.Cipher, ctx context.Context, dst, src []byte) error {
		return c.DecryptCBC(ctx, dst, src, m.iv)
	}
	return m.keepingLength(method, cipher.NewCBCDecrypter(m.block, m.iv).CryptBlocks)
}

func aesGCM(d *draw) call {
	m := d.message(1)
	nonce, additional := m.iv[:gpuaes.NonceSize], d.bytes(d.IntN(40))
	gcm, _ := cipher.NewGCM(m.block) // the block is AES's
	sealed := gcm.Seal(nil, nonce, m.data, additional)
	if d.oneIn(2) {
		seal := func(ctx context.Context, c *gpuaes.Cipher) ([]byte, error) {
			return c.Seal(ctx, nil, nonce, m.data, additional)
		}
		return m.call(seal, func() []byte { return sealed })
	}
	open := func(ctx context.Context, c *gpuaes.Cipher) ([]byte, error) {
		return c.Open(ctx, nil, nonce, sealed, additional)
	}
	return m.call(open, func() []byte { return m.data })
}
