//go:build !amd64 || purego

package cpu

// threadsPerCore is more than one on a processor that is known to have hyperthreads.
func threadsPerCore() int { return 1 }
