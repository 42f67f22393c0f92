package small

import (
	"encoding/binary"

	"github.com/montgpu/montgpu/kernels"
)

const limbBits = kernels.RhoLimbBits

// RecordSize returns the bytes of the struct Walk in kernels/operations/rho.cu.
func RecordSize(limbs int) int { return 16 + 4*4*limbs }

// Encode writes that struct for a walk that has reached WholeBlocks. The kernel's R
// is 2^(30·limbs), so c, x and y are scaled to stand for the same numbers.
func (w *Walk) Encode(record []byte, limbs int) {
	binary.LittleEndian.PutUint64(record, w.position/Block)
	binary.LittleEndian.PutUint64(record[8:], w.end/Block)
	k := limbBits*limbs - w.rBits()
	for i, number := range [...]Uint{w.n, w.scale(w.c, k), w.scale(w.x, k), w.scale(w.y, k)} {
		for limb := range limbs {
			binary.LittleEndian.PutUint32(record[16+4*(i*limbs+limb):], uint32(number.Lo)&(1<<limbBits-1))
			number = number.shift(limbBits)
		}
	}
}

// Decode moves the walk to where a kernel has left its record.
func (w *Walk) Decode(record []byte, limbs int) {
	w.position = binary.LittleEndian.Uint64(record) * Block
	for i, number := range [...]*Uint{&w.x, &w.y} {
		// The number is reduced a limb at a time, since it may be up to 3n, which may not fit 128 bits.
		var value Uint
		for limb := range limbs {
			digit := uint64(binary.LittleEndian.Uint32(record[16+4*((2+i)*limbs+limb):]))
			if w.n.Hi == 0 {
				digit %= w.n.Lo
			}
			value = w.scale(w.add(value, Uint{0, digit}), -limbBits)
		}
		*number = w.scale(value, w.rBits())
	}
}
