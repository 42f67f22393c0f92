// Package memory looks after the host's memory. It asks the system before a large allocation, since the Go
// runtime cannot recover from one that fails, and it keeps large buffers from one call to the next.
package memory

import (
	"fmt"
	"math"
	"runtime/debug"
	"sort"
	"sync/atomic"
	"unsafe"

	"github.com/montgpu/montgpu/internal/device"
)

const (
	// The system is asked once for each so many bytes.
	checkEvery = 8 << 20
	// The runtime takes memory in steps of 64 MiB, and needs one more to align them.
	heapSlack = 128 << 20
	// No Go heap is larger.
	most = min(1<<47, math.MaxInt-heapSlack)
)

// shortage is [device.ErrOutOfMemory] on the host, for so many bytes.
type shortage int64

func (s shortage) Error() string {
	return fmt.Sprintf("out of host memory: there is no room for %d MiB more", max(1, s>>20))
}

func (shortage) Is(target error) bool { return target == device.ErrOutOfMemory }

// unchecked counts the bytes that have been allowed since the system was last asked.
var unchecked atomic.Int64

// Check returns [device.ErrOutOfMemory] unless the heap can take so many more bytes. It cannot if they are more
// than the machine, the container or a limit such as "ulimit -v" leaves, even after a collection.
func Check(bytes int64) error {
	return check(bytes, fitsHeap)
}

func check(bytes int64, fits func(bytes int64) bool) error {
	if bytes < checkEvery && unchecked.Add(bytes) < checkEvery {
		return nil
	}
	unchecked.Store(0)
	if !fits(bytes) {
		Collect()
		debug.FreeOSMemory()
		if !fits(bytes) {
			return shortage(bytes)
		}
	}
	return nil
}

// Make is make([]T, n) after a [Check].
func Make[T any](n int) ([]T, error) {
	err := Check(bytesOf[T](n))
	if err != nil {
		return nil, err
	}
	return make([]T, n), nil
}

func bytesOf[T any](n int) int64 {
	size := max(1, int64(unsafe.Sizeof(*new(T))))
	return min(int64(n), math.MaxInt64/size) * size
}

// Room returns about the most bytes that the heap can take.
func Room() int64 {
	const unit = 1 << 20
	return unit * int64(sort.Search(most/unit, func(n int) bool { return !fitsHeap(int64(n+1) * unit) }))
}

// fitsHeap also counts on the address space that the heap has and does not use. That
// may lie in small pieces, so it serves only what is small beside it.
func fitsHeap(bytes int64) bool {
	return fitsMachine(bytes) && (canMap(int(bytes)+heapSlack) || bytes <= checkEvery && unusedHeap() >= heapSlack)
}

func fitsMachine(bytes int64) bool { return bytes <= min(most, unusedRAM()) }
