package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/montgpu/montgpu/montgomery"
)

// An address is where the caller's items lie, if there are any. exports.h says why it is no pointer.
type address = C.uintptr_t

// maxBytes is more than any machine can address.
const maxBytes = min(1<<47, math.MaxInt)

// view returns the caller's memory as a slice, with no copy.
func view[T any](name string, data address, count C.size_t) ([]T, error) {
	var item T
	switch {
	case count == 0:
		return nil, nil
	case data == 0:
		return nil, fmt.Errorf("%w: %s is NULL", montgomery.ErrInvalid, name)
	case uintptr(count) > maxBytes/unsafe.Sizeof(item):
		return nil, fmt.Errorf("%w: %s cannot have %d items", montgomery.ErrInvalid, name, count)
	case uintptr(data)%unsafe.Alignof(item) != 0:
		return nil, fmt.Errorf("%w: %s is not aligned for its type", montgomery.ErrInvalid, name)
	}
	return unsafe.Slice(*(**T)(unsafe.Pointer(&data)), count), nil
}

// ints is view for int64_t, which is Go's int wherever this builds.
func ints(name string, data address, count C.size_t) ([]int, error) {
	const _ int = math.MaxInt64
	return view[int](name, data, count)
}

// show sets a variable of the caller's to the start of some pinned items. It writes an integer: to store
// a pointer would have the collector follow the variable's old value, which may be anything.
func show[T, Item any](variable **T, items []Item) {
	*(*uintptr)(unsafe.Pointer(variable)) = uintptr(unsafe.Pointer(unsafe.SliceData(items)))
}
