//go:build linux && cgo && (amd64 || arm64)

package opencl

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

// Every function that is used takes at most ten integers and pointers and
// returns one, and both calling conventions pass each of those as one word.
static uintptr_t forward(void *function, const uintptr_t *a) {
	typedef uintptr_t w;
	return ((w (*)(w, w, w, w, w, w, w, w, w, w))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
}

static void *at(uintptr_t address) { return (void *)address; }
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

var loader = sync.OnceValues(func() (unsafe.Pointer, error) {
	runtime.LockOSThread() // dlerror belongs to the thread
	defer runtime.UnlockOSThread()
	var f frame
	defer f.release()
	if handle := C.dlopen((*C.char)(C.at(C.uintptr_t(f.text("libOpenCL.so.1")))), C.RTLD_NOW); handle != nil {
		return handle, nil
	}
	return nil, fmt.Errorf("%w: %s", ErrNoDevice, C.GoString(C.dlerror()))
})

// invoke calls a function of the loader and returns what it returns.
func invoke(name string, args ...uintptr) (uintptr, error) {
	handle, err := loader()
	if err != nil {
		return 0, err
	}
	symbol := append([]byte(name), 0)
	function := C.dlsym(handle, (*C.char)(unsafe.Pointer(&symbol[0])))
	if function == nil {
		return 0, fmt.Errorf("%w: libOpenCL.so.1 has no %s", ErrNoDevice, name)
	}
	var words [10]uintptr
	copy(words[:], args)
	return uintptr(C.forward(function, (*C.uintptr_t)(unsafe.Pointer(&words)))), nil
}

// view returns memory that the driver owns.
func view(address uintptr, n int) []byte {
	return unsafe.Slice((*byte)(C.at(C.uintptr_t(address))), n)
}
