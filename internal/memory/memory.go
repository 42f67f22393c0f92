// Package memory asks the system before a large allocation, since the Go runtime
// cannot recover from one that fails.
package memory

import (
	"math"
	"sort"
)

const (
	// Less than this is not worth a system call.
	small = 1 << 20
	// The runtime takes memory in steps of 64 MiB, and needs one more to align them.
	slack = 128 << 20
	// No Go heap is larger.
	most = min(1<<47, math.MaxInt-slack)
)

// Fits reports whether the process can have so many more bytes. It cannot if they
// are more than the machine has, or than a limit such as "ulimit -v" leaves.
func Fits(bytes int64) bool {
	return bytes <= small || bytes <= min(most, installed()) && canMap(int(bytes+slack))
}

// Room returns about the most bytes that fit.
func Room() int64 {
	return small * int64(sort.Search(most/small, func(n int) bool { return !Fits(int64(n+1) * small) }))
}
