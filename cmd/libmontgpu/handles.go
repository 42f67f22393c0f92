package main

// #include "exports.h"
import "C"

import (
	"errors"
	"fmt"
	"io"
	"sync"
)

var errHandle = errors.New("bad handle")

// handles has every object that C holds. Unlike a cgo.Handle, a stale one is an error and no panic.
var handles = struct {
	sync.Mutex
	last C.montgpu_handle
	open map[C.montgpu_handle]io.Closer
}{open: map[C.montgpu_handle]io.Closer{}}

func newHandle(object io.Closer) C.montgpu_handle {
	handles.Lock()
	defer handles.Unlock()
	handles.last++
	handles.open[handles.last] = object
	return handles.last
}

func openHandles() int {
	handles.Lock()
	defer handles.Unlock()
	return len(handles.open)
}

func lookUp[T io.Closer](handle C.montgpu_handle) (T, error) {
	handles.Lock()
	defer handles.Unlock()
	object, ok := handles.open[handle].(T)
	if !ok {
		return object, fmt.Errorf("%w: %d is closed, of another type, or was never given out", errHandle, handle)
	}
	return object, nil
}

//export montgpu_close
func montgpu_close(handle C.montgpu_handle) C.montgpu_status {
	if handle == 0 {
		return C.MONTGPU_OK
	}
	handles.Lock()
	object := handles.open[handle]
	delete(handles.open, handle)
	handles.Unlock()
	if object == nil {
		return C.MONTGPU_BAD_HANDLE
	}
	return statusOf(guard(object.Close))
}
