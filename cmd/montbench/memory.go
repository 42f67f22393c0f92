package main

import (
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/montgpu/montgpu/internal/memory"
)

const (
	// numberOverhead is about what a big.Int or a slice takes beside its digits.
	numberOverhead = 64
	// leastRoom is within the heap that the runtime starts with.
	leastRoom = 48 << 20
)

// room returns how much the heap may hold. It is measured once, before the first
// large input, and the collector is told, so that garbage stays within it too.
var room = sync.OnceValue(func() int64 {
	bytes := max(memory.Room()/4*3, leastRoom) // the rest is for the gaps between large blocks
	debug.SetMemoryLimit(min(bytes, debug.SetMemoryLimit(-1)))
	return bytes
})

// checkRoom returns an error unless so many copies of count numbers of that length
// fit in memory. It names the flag that gave the count.
func checkRoom(flag string, count, bits, copies int) error {
	need := int64(copies) * int64(count) * int64(bits/8+numberOverhead)
	if need > room() {
		return failed(fmt.Errorf("the run needs about %d MiB of memory, and there is room for %d MiB; lower %s", need>>20, room()>>20, flag))
	}
	return nil
}
