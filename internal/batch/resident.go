package batch

import "math/big"

// Place is the GPU whose index is Device, or else the host.
type Place struct {
	OnGPU  bool
	Device int
}

// Resident is a column that stays in one place, where its job must then run. It has
// Len numbers of Words little-endian words each, which are below their modulus.
type Resident struct {
	Place
	Len, Words int
	// The numbers lie in Host, or at Address on the GPU.
	Host    []big.Word
	Address uint64
	// Slots, if not nil, says at which position each item lies. The items of a group lie side by side.
	Slots []int
}

// Slot returns the position of an item.
func (r *Resident) Slot(item int) int {
	if r.Slots == nil {
		return item
	}
	return r.Slots[item]
}

// Number returns an item that is on the host.
func (r *Resident) Number(item int) []big.Word { return r.Host[r.Slot(item)*r.Words:][:r.Words] }
