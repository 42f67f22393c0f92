package paillier

import (
	"github.com/montgpu/montgpu/internal/num/fixed"
	"github.com/montgpu/montgpu/internal/round"
)

// packing says where an array's values lie in its plaintexts. They come in `runs` runs of `length`.
// Each run begins a plaintext, and fills as many as it needs.
type packing struct {
	*fixed.Format
	exponent     int
	runs, length int
}

// packing returns that of so many items. Each is a run, or all are one if they are compressed.
func (k *PublicKey) packing(e Encoding, items int, compressed bool) packing {
	p := packing{exponent: e.Exponent, runs: items, length: max(e.Slots, 1)}
	if compressed {
		p.Format = fixed.NewFormat(e.Bound, k.compression(e).slots()...)
		p.runs, p.length = min(items, 1), max(items, 1)*p.length
		return p
	}
	at := make([]int, k.slotsPerPlaintext(e))
	for slot := range at {
		at[slot] = slot * e.SlotBits
	}
	p.Format = fixed.NewFormat(e.Bound, at...)
	return p
}

func (k *PublicKey) slotsPerPlaintext(e Encoding) int {
	if e.Slots == 0 {
		return 1
	}
	return min(e.Slots, k.room()/e.SlotBits)
}

// parts returns how many ciphertexts an item has.
func (k *PublicKey) parts(e Encoding) int {
	return round.DivUp(max(e.Slots, 1), k.slotsPerPlaintext(e))
}

func (p packing) plaintexts() int { return p.runs * round.DivUp(p.length, p.Slots) }

// values returns which of them a plaintext has.
func (p packing) values(plaintext int) (first, count int) {
	parts := round.DivUp(p.length, p.Slots)
	before := plaintext % parts * p.Slots
	return plaintext/parts*p.length + before, min(p.Slots, p.length-before)
}
