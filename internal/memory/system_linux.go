package memory

import (
	"fmt"
	"math/big"
	"os"
	"sync"
	"unsafe"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// ram returns how much memory the process may fill. Linux maps more than that, and then kills the process that uses it.
var ram = sync.OnceValue(func() int64 {
	limit := uint64(most)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		limit = min(limit, (uint64(info.Totalram)+uint64(info.Totalswap))*uint64(info.Unit)) //nolint:unconvert // they have 32 bits on some systems
	}
	container, err := memlimit.FromCgroup()
	if err == nil {
		limit = min(limit, container)
	}
	return int64(limit)
})

// unusedRAM leaves some for the allocations that are too small to be checked.
func unusedRAM() int64 {
	var mapped, resident, ofFiles int64
	pages, _ := os.ReadFile("/proc/self/statm") // without it, nothing counts as used
	_, _ = fmt.Sscan(string(pages), &mapped, &resident, &ofFiles)
	return ram() - min(ram()/8, heapSlack) - (resident-ofFiles)*int64(os.Getpagesize())
}

const mapsWords = true

func mapWords(n int) (Words, error) {
	bytes := bytesOf[big.Word](n)
	mapping, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return Words{}, shortage(bytes)
	}
	_ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) // fewer page faults, where the system agrees
	all := unsafe.Slice((*big.Word)(unsafe.Pointer(&mapping[0])), n)
	return Words{All: all, unmap: func() { _ = unix.Munmap(mapping) }}, nil
}
