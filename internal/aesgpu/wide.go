package aesgpu

import (
	"encoding/binary"
	"math/bits"
)

// BlockSize is the bytes in an AES block.
const BlockSize = 16

// Wide is a block as a big-endian number: a counter, or an element of GHASH's field.
type Wide struct{ high, low uint64 }

// ToWide reads the first block of b, padding a short one with zeros.
func ToWide(b []byte) Wide {
	var block [BlockSize]byte
	copy(block[:], b)
	return Wide{binary.BigEndian.Uint64(block[:]), binary.BigEndian.Uint64(block[8:])}
}

// Block returns w's bytes.
func (w Wide) Block() (b [BlockSize]byte) {
	binary.BigEndian.PutUint64(b[:], w.high)
	binary.BigEndian.PutUint64(b[8:], w.low)
	return b
}

// Plus returns w + n mod 2¹²⁸.
func (w Wide) Plus(n uint64) Wide {
	low, carry := bits.Add64(w.low, n, 0)
	return Wide{w.high + carry, low}
}

func (w Wide) xor(v Wide) Wide { return Wide{w.high ^ v.high, w.low ^ v.low} }

// times returns the product in GHASH's field (SP 800-38D, algorithm 1).
// No branch or address depends on w or v.
func (w Wide) times(v Wide) (product Wide) {
	for range 128 {
		take := -(w.high >> 63)
		product = product.xor(Wide{v.high & take, v.low & take})
		w = Wide{w.high<<1 | w.low>>63, w.low << 1}
		v = Wide{v.high>>1 ^ 0xe1<<56&-(v.low&1), v.low>>1 | v.high<<63}
	}
	return product
}

// power returns wⁿ in the field. Its time depends on n alone.
func (w Wide) power(n int) Wide {
	result := Wide{high: 1 << 63}
	for bit := bits.Len(uint(n)) - 1; bit >= 0; bit-- {
		result = result.times(result)
		if n>>bit&1 == 1 {
			result = result.times(w)
		}
	}
	return result
}

// Hash is a GHASH in progress.
type Hash struct{ Key, Sum Wide }

// Add hashes data on the host, padded with zeros to whole blocks. It is slow,
// and meant for the few blocks that are not worth a launch.
func (h *Hash) Add(data []byte) {
	for i := 0; i < len(data); i += BlockSize {
		h.Sum = h.Sum.xor(ToWide(data[i:])).times(h.Key)
	}
}

// addFolded hashes n blocks that the kernels have folded into one.
func (h *Hash) addFolded(folded Wide, n int) {
	h.Sum = h.Sum.times(h.Key.power(n - 1)).xor(folded).times(h.Key)
}
