package batch

import (
	"math/bits"
	"unsafe"
)

// A large batch of cheap items is bound by the host's memory, which one long copy
// uses far better than a loop over words. These move the numbers of items [lo, hi)
// between a column and equal slots of little-endian numbers, whose width is a multiple
// of 16. They do nothing, and report false, unless the column is packed at that
// width and the items are consecutive in it. No branch or address depends on a number.

// LoadAll fills the slots from a column.
func (g *Group) LoadAll(slots []byte, c *Column, lo, hi int) bool {
	numbers := g.consecutive(c, lo, hi)
	if len(numbers) != len(slots) {
		return false
	}
	copy(slots, numbers)
	reverseEach(slots, c.Width)
	return true
}

// StoreAll stores results from the slots, which it scrambles.
func (g *Group) StoreAll(slots []byte, lo, hi int) bool {
	numbers := g.consecutive(&g.Job.Out, lo, hi)
	if len(numbers) != len(slots) {
		return false
	}
	reverseEach(slots, g.Job.Out.Width)
	copy(numbers, slots)
	return true
}

func (g *Group) consecutive(c *Column, lo, hi int) []byte {
	first := g.Items[lo]
	if !c.packed() || first+hi-lo > c.Len() {
		return nil
	}
	for k, item := range g.Items[lo:hi] {
		if item != first+k {
			return nil
		}
	}
	return c.Data[first*c.Width:][:(hi-lo)*c.Width]
}

// reverseEach reverses the bytes of every slot. They are aligned to 8.
func reverseEach(slots []byte, width int) {
	words, n := unsafe.Slice((*uint64)(unsafe.Pointer(&slots[0])), len(slots)/8), width/8
	for ; len(words) >= n; words = words[n:] {
		slot := words[:n]
		for i, j := 0, len(slot)-1; i < j; i, j = i+1, j-1 {
			slot[i], slot[j] = bits.ReverseBytes64(slot[j]), bits.ReverseBytes64(slot[i])
		}
	}
}
