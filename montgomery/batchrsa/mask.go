package batchrsa

import (
	"crypto"
	_ "crypto/sha1" // These link the hashes that options commonly name.
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"hash"

	"github.com/montgpu/montgpu/montgomery"
)

func checkHash(h crypto.Hash) error {
	switch {
	case h == 0:
		return fmt.Errorf("%w: the options name no hash", montgomery.ErrInvalid)
	case !h.Available():
		return fmt.Errorf("%w: %v is not linked into the program", montgomery.ErrInvalid, h)
	}
	return nil
}

func checkDigest(digest []byte, h crypto.Hash) error {
	if len(digest) != h.Size() {
		return fmt.Errorf("%w: a digest of %d bytes, where %v gives %d", ErrInput, len(digest), h, h.Size())
	}
	return nil
}

// masker is MGF1 (RFC 8017, B.2.1). It belongs to one goroutine.
type masker struct {
	hash    hash.Hash
	counter [4]byte
	sum     []byte
}

func newMasker(h crypto.Hash) *masker { return &masker{hash: h.New(), sum: make([]byte, h.Size())} }

// mask XORs dst with the mask that seed generates.
func (m *masker) mask(dst, seed []byte) {
	for i := uint32(0); len(dst) > 0; i++ {
		binary.BigEndian.PutUint32(m.counter[:], i)
		m.hash.Reset()
		m.hash.Write(seed)
		m.hash.Write(m.counter[:])
		dst = dst[subtle.XORBytes(dst, dst, m.hash.Sum(m.sum[:0])):]
	}
	clear(m.sum)
}
