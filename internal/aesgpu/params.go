package aesgpu

import (
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
	"sync"

	kernels "github.com/montgpu/montgpu/kernels/aes"
)

// Words hold a column with row r in byte r, as in the kernels.

// double multiplies each byte by x in AES's field.
func double(w uint32) uint32 { return w&0x7f7f7f7f<<1 ^ w>>7&0x01010101*0x1b }

// mix is MixColumns: 2a + 3b + c + d in each row.
func mix(w uint32) uint32 {
	next := bits.RotateLeft32(w, -8)
	return double(w^next) ^ next ^ bits.RotateLeft32(w^next, 16)
}

// unmix is InvMixColumns. MixColumns has order 4.
func unmix(w uint32) uint32 { return mix(mix(mix(w))) }

type tableSet struct {
	sbox             [256]byte
	forward, inverse [256]uint32
}

// tables follows FIPS 197, section 5.1.1: an inverse, then an affine map.
var tables = sync.OnceValue(func() *tableSet {
	var inverses [256]byte
	powers := [255]uint32{1} // of the generator 3
	for i := range len(powers) - 1 {
		powers[i+1] = powers[i] ^ double(powers[i])
	}
	for i, p := range powers {
		inverses[p] = byte(powers[(255-i)%255])
	}
	t := new(tableSet)
	for v, b := range inverses {
		s := b ^ bits.RotateLeft8(b, 1) ^ bits.RotateLeft8(b, 2) ^ bits.RotateLeft8(b, 3) ^ bits.RotateLeft8(b, 4) ^ 0x63
		t.sbox[v], t.forward[v], t.inverse[s] = s, mix(uint32(s)), unmix(uint32(v))
	}
	return t
})

// substitute is SubWord. It reads the whole S-box, so no address depends on w.
func (t *tableSet) substitute(w uint32) (result uint32) {
	for shift := 0; shift < 32; shift += 8 {
		b := byte(w >> shift)
		var row uint64
		for i := range byte(32) {
			row |= binary.LittleEndian.Uint64(t.sbox[8*int(i):]) & -uint64(subtle.ConstantTimeByteEq(i, b/8))
		}
		result |= uint32(byte(row>>(b%8*8))) << shift
	}
	return result
}

func moduleFor(key []byte) kernels.Module { return kernels.Module(len(key)/4 + 6) }

// expand fills in the table and the round keys (FIPS 197, sections 5.2 and 5.3.5).
func expand(p *kernels.Params, key []byte, decrypt bool) {
	t, rounds, keyWords := tables(), int(moduleFor(key)), len(key)/4
	w := p.RoundKeys[:4*(rounds+1)]
	for i := range keyWords {
		w[i] = binary.LittleEndian.Uint32(key[4*i:])
	}
	for i, constant := keyWords, uint32(1); i < len(w); i++ {
		last := w[i-1]
		if i%keyWords == 0 {
			last, constant = t.substitute(bits.RotateLeft32(last, -8))^constant, double(constant)
		} else if keyWords == 8 && i%keyWords == 4 {
			last = t.substitute(last)
		}
		w[i] = w[i-keyWords] ^ last
	}
	if !decrypt {
		p.Table = t.forward
		return
	}
	p.Table = t.inverse
	for i := 4; i < 4*rounds; i++ {
		w[i] = unmix(w[i])
	}
	for i := range 2 * rounds {
		opposite := 4*(rounds-i/4) + i%4
		w[i], w[opposite] = w[opposite], w[i]
	}
}

func fillHashKeys(p *kernels.Params, h Wide) {
	for i := range p.HashKeys {
		p.HashKeys[i], h = h.Block(), h.times(h)
	}
}
