package main

// #include "exports.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"unsafe"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/montgomery"
)

var (
	errNoResult = fmt.Errorf("%w: the pointer for the result is NULL", montgomery.ErrInvalid)

	noMessage    = C.CString("")
	staleMessage = C.CString("bad handle: the call is not open")
)

// callState is a montgpu_call: a context, and the outcome of the latest function in a form that C can read.
type callState struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	closed   bool
	message  *C.char
	failures []C.montgpu_failure
	pinner   runtime.Pinner
	// texts has each message once, since a million items may fail for one reason.
	texts map[string]*C.char
}

//export montgpu_call_open
func montgpu_call_open() C.montgpu_call {
	ctx, cancel := context.WithCancel(context.Background())
	return newHandle(&callState{ctx: ctx, cancel: cancel, message: noMessage, texts: map[string]*C.char{}})
}

//export montgpu_cancel
func montgpu_cancel(call C.montgpu_call) C.montgpu_status {
	return use(0, call, func(_ context.Context, c *callState) error {
		c.cancel()
		return nil
	})
}

//export montgpu_message
func montgpu_message(call C.montgpu_call) *C.const_char {
	c, err := lookUp[*callState](call)
	if err != nil {
		return staleMessage
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.message
}

//export montgpu_failures
func montgpu_failures(call C.montgpu_call, failures **C.const_failure) C.size_t {
	var list []C.montgpu_failure
	if c, err := lookUp[*callState](call); err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		list = c.failures
	}
	if failures != nil {
		show(failures, list)
	}
	return C.size_t(len(list))
}

func (c *callState) Close() error {
	c.cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.forget()
	return nil
}

func (c *callState) forget() {
	for _, text := range c.texts {
		C.free(unsafe.Pointer(text))
	}
	clear(c.texts)
	c.pinner.Unpin()
	c.message = noMessage
	c.failures = nil
}

// record replaces the outcome, and returns it. That is another error if there is no room to list the failed items.
func (c *callState) record(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget()
	if err == nil || c.closed {
		return err
	}
	if failed, ok := errors.AsType[*montgomery.BatchError](err); ok {
		err = cmp.Or(c.list(failed.Items), err)
	}
	c.message = c.text(err)
	return err
}

func (c *callState) list(items []montgomery.ItemError) (err error) {
	c.failures, err = memory.Make[C.montgpu_failure](len(items))
	if err != nil {
		return err
	}
	c.pinner.Pin(unsafe.SliceData(c.failures))
	for i, item := range items {
		c.failures[i] = C.montgpu_failure{index: C.size_t(item.Index), status: statusOf(item.Err), message: c.text(item.Err)}
	}
	return nil
}

func (c *callState) text(err error) *C.char {
	message := err.Error()
	if c.texts[message] == nil {
		c.texts[message] = C.CString(message)
	}
	return c.texts[message]
}

// guard turns a panic into an error, since one that reached C would end the program.
func guard(f func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("a bug in montgpu: %v", failure)
		}
	}()
	return f()
}

// run is the body of every function that takes a call.
func run(call C.montgpu_call, f func(ctx context.Context) error) C.montgpu_status {
	if call == 0 {
		return statusOf(guard(func() error { return f(context.Background()) }))
	}
	c, err := lookUp[*callState](call)
	if err == nil {
		err = c.record(guard(func() error { return f(c.ctx) }))
	}
	return statusOf(err)
}

// use is run for a function of one object.
func use[T io.Closer](call C.montgpu_call, handle C.montgpu_handle, f func(context.Context, T) error) C.montgpu_status {
	return run(call, func(ctx context.Context) error {
		object, err := lookUp[T](handle)
		if err != nil {
			return err
		}
		return f(ctx, object)
	})
}

// create is run for a function that makes an object.
func create(call C.montgpu_call, result *C.montgpu_handle, f func(context.Context) (io.Closer, error)) C.montgpu_status {
	var made C.montgpu_handle
	status := run(call, func(ctx context.Context) error {
		if result == nil {
			return errNoResult
		}
		object, err := f(ctx)
		if err == nil {
			made = newHandle(object)
		}
		return err
	})
	if result != nil {
		*result = made
	}
	return status
}

// derive is create for an object that is made from another.
func derive[T io.Closer](call C.montgpu_call, from C.montgpu_handle, result *C.montgpu_handle, f func(context.Context, T) (io.Closer, error)) C.montgpu_status {
	return create(call, result, func(ctx context.Context) (io.Closer, error) {
		object, err := lookUp[T](from)
		if err != nil {
			return nil, err
		}
		return f(ctx, object)
	})
}
