//go:build unix

package memory

import "syscall"

// canMap reports whether the system would give this process so many more bytes.
func canMap(size int) bool {
	memory, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(memory) == nil
}
