//go:build cgo

package main

import (
	"runtime"
	"sync"
	"syscall"

	"github.com/montgpu/montgpu/internal/parallel"
)

const (
	// spareThreads is for those that wait in the driver or the system, while others take their cores.
	spareThreads = 6
	// A thread takes address space for its stack and for an arena of glibc's.
	threadBytes = (8 + 64) << 20
	// leastForData is what the threads must leave.
	leastForData = 512 << 20
)

// startThreads has Go's runtime make the threads that it will need, which it then keeps: it ends the
// program if it wants one when address space has run out. Under a tight "ulimit -v" it uses fewer cores.
var startThreads = sync.OnceFunc(func() {
	cores := runtime.GOMAXPROCS(0)
	for !canReserve((cores+spareThreads)*threadBytes + leastForData) {
		if cores == 1 {
			return
		}
		cores--
		runtime.GOMAXPROCS(cores)
	}
	n := cores + spareThreads
	var started sync.WaitGroup
	started.Add(n)
	_ = parallel.All(n, func(int) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started.Done()
		started.Wait()
		return nil
	})
})

func canReserve(bytes int) bool {
	space, err := syscall.Mmap(-1, 0, bytes, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(space) == nil
}
