package opencl

import (
	"bytes"
	"runtime"
	"unsafe"
)

// frame keeps Go memory from moving while OpenCL calls read or fill it. It is not for
// calls that keep the address after they return.
type frame struct{ pinner runtime.Pinner }

func (f *frame) release() { f.pinner.Unpin() }

// addressOf returns the address of *p, which is valid until the frame is released.
func addressOf[T any](f *frame, p *T) uintptr {
	f.pinner.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

// text returns the address of a copy of s as a C string.
func (f *frame) text(s string) uintptr { return addressOf(f, &append([]byte(s), 0)[0]) }

// do calls a function that returns a status.
func do(name string, args ...uintptr) error {
	status, err := invoke(name, args...)
	if err != nil {
		return err
	}
	return check(name, status)
}

// create calls a function that returns a handle, and takes the address of its
// status last.
func create(name string, args ...uintptr) (uintptr, error) {
	var f frame
	defer f.release()
	var status uint32
	handle, err := invoke(name, append(args, addressOf(&f, &status))...)
	if err != nil {
		return 0, err
	}
	return handle, check(name, uintptr(status))
}

// query calls a function whose last parameters are a capacity, an array and the
// address of the length: once for the length, and once for the array.
func query[T byte | uintptr](name string, args ...uintptr) ([]T, error) {
	var f frame
	defer f.release()
	var length uintptr // some functions fill only its low 32 bits
	if err := do(name, append(args, 0, 0, addressOf(&f, &length))...); err != nil || length == 0 {
		return nil, err
	}
	values := make([]T, length)
	return values, do(name, append(args, length, addressOf(&f, &values[0]), 0)...)
}

func queryText(name string, args ...uintptr) (string, error) {
	text, err := query[byte](name, args...)
	return string(bytes.Trim(text, "\x00 \n")), err
}
