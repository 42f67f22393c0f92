//go:build linux && cgo

package emulator

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void *open_library(const char *path, int global, char **why) {
	void *library = dlopen(path, RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL));
	if (!library) *why = strdup(dlerror());
	return library;
}

static const char *launch(void *runner, void *kernel, uint64_t *args, unsigned blocks, unsigned cluster, unsigned threads, size_t shared, uint64_t *trace) {
	return ((const char *(*)(void *, uint64_t *, unsigned, unsigned, unsigned, size_t, uint64_t *))runner)(kernel, args, blocks, cluster, threads, shared, trace);
}
*/
import "C"

import (
	"bytes"
	"errors"
	"unsafe"

	"github.com/montgpu/montgpu/cuda"
)

var errNotBuilt error

func openLibrary(path string, global bool) (library, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var why *C.char
	var isGlobal C.int
	if global {
		isGlobal = 1
	}
	if handle := C.open_library(name, isGlobal, &why); handle != nil {
		return library{handle}, nil
	}
	defer C.free(unsafe.Pointer(why))
	return library{}, errors.New(C.GoString(why))
}

func (l library) find(symbol string) unsafe.Pointer {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return C.dlsym(l.handle, name)
}

func launch(f function, args *[maxArgs]uint64, l cuda.Launch) (digest uint64, err error) {
	runner, _ := blockRunner()
	why := C.launch(runner.find("launch"), f.entry, (*C.uint64_t)(&args[0]),
		C.unsigned(l.Blocks), C.unsigned(f.cluster), C.unsigned(l.Threads), C.size_t(l.Shared), (*C.uint64_t)(&digest))
	if why != nil {
		return 0, errors.New(C.GoString(why))
	}
	return digest, nil
}

// A fence of garbage follows each allocation.
const fenceBytes = 4096

func allocate(n int) []byte {
	memory := C.aligned_alloc(256, C.size_t(n+fenceBytes+255)&^255)
	C.memset(memory, garbage, C.size_t(n+fenceBytes))
	return unsafe.Slice((*byte)(memory), n)
}

// deallocate reports whether the fence was intact.
func deallocate(memory []byte) bool {
	base := unsafe.SliceData(memory)
	defer C.free(unsafe.Pointer(base))
	return bytes.Count(unsafe.Slice(base, len(memory)+fenceBytes)[len(memory):], []byte{garbage}) == fenceBytes
}
