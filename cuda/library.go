//go:build linux && cgo

package cuda

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

typedef uintptr_t word;
typedef struct { word slot[11]; } arguments;

// Every driver function that is used takes only integers and pointers, at most
// eleven, and Linux's 64-bit calling conventions pass each of those as one word.
// Where its bit in `outputs` is set, a slot's address is passed for its value.
static int invoke(void *function, arguments *a, unsigned outputs) {
	word w[11];
	for (int i = 0; i < 11; i++) w[i] = outputs >> i & 1 ? (word)&a->slot[i] : a->slot[i];
	return ((int (*)(word, word, word, word, word, word, word, word, word, word, word))function)(
		w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10]);
}

// dlerror belongs to the thread, so it is read within the same call.
static void *open_driver(char **why) {
	extern char *strdup(const char *);
	void *library = dlopen("libcuda.so.1", RTLD_NOW);
	if (!library) *why = strdup(dlerror());
	return library;
}

static void *pointer(word address) { return (void *)address; }
*/
import "C"

import (
	"fmt"
	"sync"
	"unsafe"
)

var library = sync.OnceValues(func() (unsafe.Pointer, error) {
	var why *C.char
	handle := C.open_driver(&why)
	if handle == nil {
		defer C.free(unsafe.Pointer(why))
		return nil, fmt.Errorf("%w: %s", ErrNoDriver, C.GoString(why))
	}
	return handle, nil
})

var symbols sync.Map // a function's name to its address

func resolve(name string) (unsafe.Pointer, error) {
	if known, ok := symbols.Load(name); ok {
		return known.(unsafe.Pointer), nil
	}
	handle, err := library()
	if err != nil {
		return nil, err
	}
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	function := C.dlsym(handle, cName)
	if function == nil {
		return nil, &Error{name, CodeNotFound}
	}
	symbols.Store(name, function)
	return function, nil
}

// call runs a driver function whose first `outputs` parameters, at most two,
// point to its results. No argument may be the address of Go memory.
func call(name string, outputs int, args ...uintptr) (results [2]uintptr, err error) {
	var a C.arguments
	for i, arg := range args {
		a.slot[outputs+i] = C.word(arg)
	}
	return invoke(name, &a, outputs)
}

// exchange runs a driver function whose one parameter points to a value that it replaces.
func exchange(name string, value uintptr) (uintptr, error) {
	var a C.arguments
	a.slot[0] = C.word(value)
	results, err := invoke(name, &a, 1)
	return results[0], err
}

func invoke(name string, a *C.arguments, outputs int) (results [2]uintptr, err error) {
	function, err := resolve(name)
	if err != nil {
		return results, err
	}
	if code := C.invoke(function, a, 1<<outputs-1); code != 0 {
		return results, &Error{name, Code(code)}
	}
	return [2]uintptr{uintptr(a.slot[0]), uintptr(a.slot[1])}, nil
}

// bytesAt views memory that the driver or the C heap owns.
func bytesAt(address uintptr, n int) []byte {
	return unsafe.Slice((*byte)(C.pointer(C.word(address))), n)
}

// withBuffer calls f with n zero bytes of the C heap, which are freed when it returns.
func withBuffer(n int, f func(buffer []byte) error) error {
	memory := C.malloc(C.size_t(n))
	defer C.free(memory)
	buffer := unsafe.Slice((*byte)(memory), n)
	clear(buffer)
	return f(buffer)
}

func errorName(code Code) string {
	function, err := resolve("cuGetErrorName")
	if err != nil {
		return ""
	}
	var a C.arguments
	a.slot[0] = C.word(code)
	if C.invoke(function, &a, 1<<1) != 0 {
		return ""
	}
	return C.GoString((*C.char)(C.pointer(a.slot[1])))
}
