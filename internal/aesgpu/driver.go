// Package aesgpu runs the AES kernels on one CUDA or OpenCL device. It works on
// whole blocks and trusts its arguments: package gpuaes checks them, does partial
// blocks, and chooses between it and the CPU.
package aesgpu

import kernels "github.com/montgpu/montgpu/kernels/aes"

// queueCount is how many chunks are in flight, each in a queue of its own: one being
// uploaded, one being computed, one being downloaded, and one that the host is copying.
// A queue is a CUDA stream or an OpenCL command queue, with its buffers.
const queueCount = 4

// Memory is a device allocation: a CUDA address or an OpenCL buffer.
type Memory uint64

// Device is somewhere that the kernels can run, not yet started.
type Device struct {
	// Name is that of the hardware, and API is "cuda" or "opencl".
	Name, API string
	// GPU is false for an OpenCL device of another kind.
	GPU bool
	// ConflictFree says that no look-up in the kernels' tables is slower than
	// another. They are laid out for the 32 banks of NVIDIA's GPUs alone.
	ConflictFree bool

	computeUnits int
	open         func() (driver, error)
}

// driver is what CUDA and OpenCL have in common. Queues are numbered from 0.
// The host side of a copy must lie in memory from allocPinned.
type driver interface {
	alloc(n int) (Memory, error)
	free(Memory) error
	allocPinned(n int) (p []byte, free func() error, err error)

	upload(queue int, dst Memory, src []byte) error
	download(queue int, dst []byte, src Memory) error
	zero(queue int, dst Memory, n int) error
	// launch compiles the module if this is its first use.
	launch(queue int, m kernels.Module, k kernels.Kernel, groups int, args ...uint64) error
	wait(queue int) error

	close() error
}

// entry names a kernel of one module.
type entry struct {
	module kernels.Module
	name   string
}

// cached returns table[key], which it makes on first use.
func cached[K comparable, V any](table map[K]V, key K, create func() (V, error)) (value V, err error) {
	value, ok := table[key]
	if !ok {
		if value, err = create(); err == nil {
			table[key] = value
		}
	}
	return value, err
}
