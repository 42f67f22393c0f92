// Package cuda binds the parts of NVIDIA's CUDA driver API that montgpu uses:
// devices, memory, streams, events and modules. It knows no arithmetic.
//
// The package opens libcuda.so.1 on first use, so it builds with no CUDA toolkit
// and starts with no driver. It needs Linux and cgo; in any other build, and
// where there is no driver, [Devices] returns [ErrNoDriver].
//
// A [Context] is the device's primary context, which it shares with any other
// CUDA code in the process. Its methods may be called from any goroutine: each
// makes the context current on its thread, and restores the one that was there.
//
// With -tags mumax, modules are loaded and kernels found through
// github.com/mumax/3/cuda/cu. That package needs CUDA 12 headers to build and a
// driver to start, and it is under the GPL.
package cuda
