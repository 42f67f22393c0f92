package main

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"

	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/internal/memory"
)

const aesBlock = gpuaes.BlockSize

// stream passes the input through f a piece at a time, and writes what it returns.
// Every piece but the last is whole blocks. The last is empty only if the input
// is, and has room for one more block.
func (j aesJob) stream(f func(piece []byte, last bool) ([]byte, error)) error {
	// One byte is read ahead, to learn whether a piece is the last.
	buffer, ahead := make([]byte, j.piece+aesBlock), 0
	for {
		n, err := io.ReadFull(j.in, buffer[ahead:j.piece+1])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		result, err := f(buffer[:min(ahead+n, j.piece)], last)
		if err != nil {
			return err
		}
		if _, err := j.out.Write(result); err != nil || last {
			return err
		}
		buffer[0], ahead = buffer[j.piece], 1
	}
}

func aesCTR(ctx context.Context, j aesJob) error {
	var offset uint64
	return j.stream(func(piece []byte, _ bool) ([]byte, error) {
		err := j.cipher.CTR(ctx, piece, piece, j.iv, offset)
		offset += uint64(len(piece))
		return piece, err
	})
}

func encryptCBC(ctx context.Context, j aesJob) error {
	iv := [aesBlock]byte(j.iv)
	return j.stream(func(piece []byte, last bool) ([]byte, error) {
		if last {
			padding := aesBlock - len(piece)%aesBlock
			piece = append(piece, bytes.Repeat([]byte{byte(padding)}, padding)...)
		}
		err := j.cipher.EncryptCBC(ctx, piece, piece, iv[:])
		iv = lastBlock(piece)
		return piece, err
	})
}

func decryptCBC(ctx context.Context, j aesJob) error {
	iv, total := [aesBlock]byte(j.iv), int64(0)
	return j.stream(func(piece []byte, last bool) ([]byte, error) {
		total += int64(len(piece))
		if total == 0 || total%aesBlock != 0 {
			return nil, withHint(fmt.Errorf("the input has %d bytes, and a CBC ciphertext is one or more blocks of %d", total, aesBlock),
				"it may be cut short, in base64, or in another mode")
		}
		next := lastBlock(piece)
		if err := j.cipher.DecryptCBC(ctx, piece, piece, iv[:]); err != nil {
			return nil, err
		}
		iv = next
		if last {
			return unpad(piece)
		}
		return piece, nil
	})
}

func lastBlock(b []byte) [aesBlock]byte { return [aesBlock]byte(b[len(b)-aesBlock:]) }

// unpad removes PKCS #7 padding. All bad paddings take the same time.
func unpad(plaintext []byte) ([]byte, error) {
	block := lastBlock(plaintext)
	n := int(block[aesBlock-1])
	good := subtle.ConstantTimeLessOrEq(1, n) & subtle.ConstantTimeLessOrEq(n, aesBlock)
	for i, b := range block {
		good &= subtle.ConstantTimeByteEq(b, byte(n)) | subtle.ConstantTimeLessOrEq(i+n+1, aesBlock)
	}
	if good == 0 {
		return nil, withHint(errors.New("bad padding at the end of the plaintext"), "the key, the IV or the mode is wrong, or the input is damaged")
	}
	return plaintext[:len(plaintext)-n], nil
}

// whole returns all the input, with room for a tag after it. The limit does not
// count `overhead` bytes of it.
func (j aesJob) whole(overhead int64) (message []byte, err error) {
	most := j.limit + overhead
	tooLong := withHint(fmt.Errorf("GCM holds its message in memory, and takes at most %d bytes of plaintext", j.limit),
		"split the input, and give each part its own IV")
	if j.size > most {
		return nil, tooLong
	}
	// A file fits the first piece. Those of a pipe are joined at the end.
	var pieces [][]byte
	source, size, total := io.LimitReader(j.in, most+1), j.size+1, int64(0)
	if j.size < 0 {
		size = int64(min(j.piece, 64<<10))
	}
	for ended := false; !ended; size = min(2*size, int64(j.piece)) {
		piece, err := allocate(size + gpuaes.TagSize)
		if err != nil {
			return nil, err
		}
		n, err := io.ReadFull(source, piece[:size])
		if ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !ended {
			return nil, err
		}
		pieces, total = append(pieces, piece[:n]), total+int64(n)
	}
	if total > most {
		return nil, tooLong
	} else if len(pieces) == 1 {
		return pieces[0], nil
	}
	if message, err = allocate(total + gpuaes.TagSize); err != nil {
		return nil, err
	}
	for _, piece := range pieces {
		message = append(message, piece...)
	}
	return message, nil
}

// allocate returns an empty slice of that capacity.
func allocate(size int64) ([]byte, error) {
	if memory.Check(size) != nil {
		return nil, withHint(errors.New("GCM holds its message in memory, and there is not enough"),
			"a file takes half as much as a pipe; or split the input, and give each part its own IV")
	}
	return make([]byte, 0, size), nil
}

func sealGCM(ctx context.Context, j aesJob) error {
	message, err := j.whole(0)
	if err != nil {
		return err
	}
	if message, err = j.cipher.Seal(ctx, message[:0], j.iv, message, j.associated); err != nil {
		return err
	}
	_, err = j.out.Write(message)
	return err
}

func openGCM(ctx context.Context, j aesJob) error {
	message, err := j.whole(gpuaes.TagSize)
	if err != nil {
		return err
	}
	if len(j.iv) == gpuaes.NonceSize {
		message, err = j.cipher.Open(ctx, message[:0], j.iv, message, j.associated)
	} else {
		message, err = j.openOnCPU(message)
	}
	if errors.Is(err, gpuaes.ErrAuthentication) {
		return withHint(err, "the key, the IV or the mode is wrong, the input was changed, or --aad-file is not the sender's")
	} else if err != nil {
		return err
	}
	_, err = j.out.Write(message)
	return err
}

// openOnCPU decrypts in place under a nonce of any length. Such a nonce is hashed to a
// first counter whose low 32 bits may wrap, where the kernels carry into the rest.
func (j aesJob) openOnCPU(message []byte) ([]byte, error) {
	block, err := aes.NewCipher(j.key)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(j.iv))
	if err != nil {
		return nil, err
	}
	plaintext, err := gcm.Open(message[:0], j.iv, message, j.associated)
	if err != nil {
		return nil, gpuaes.ErrAuthentication
	}
	return plaintext, nil
}
