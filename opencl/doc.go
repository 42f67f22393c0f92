// Package opencl binds the parts of OpenCL 1.2 that montgpu uses: devices,
// buffers, queues and programs. It knows no arithmetic.
//
// The package opens libOpenCL.so.1 on first use, so it builds with no OpenCL
// headers and starts with no driver. It needs 64-bit Linux and cgo; in any other
// build, and where no driver is installed, [Devices] returns [ErrNoDevice].
//
// Everything here may be used from any goroutine. Release each thing once, and
// before the [Context] that made it.
package opencl
