package cuda

import (
	"errors"
	"runtime"
)

// Context is a reference to a device's primary context. It is safe for concurrent
// use. Release what was made through it before closing it.
type Context struct{ device, handle uintptr }

// Open retains the device's primary context.
func (d Device) Open() (*Context, error) {
	device, err := get("cuDeviceGet", uintptr(d.Ordinal))
	if err != nil {
		return nil, err
	}
	handle, err := get("cuDevicePrimaryCtxRetain", device)
	if err != nil {
		return nil, err
	}
	return &Context{device, handle}, nil
}

// Close releases the context. Call it once.
func (c *Context) Close() error {
	_, err := call("cuDevicePrimaryCtxRelease_v2", 0, c.device)
	return err
}

// enter runs f with the context current. A context belongs to an OS thread, so
// the goroutine stays on its thread meanwhile.
func (c *Context) enter(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if _, err := call("cuCtxPushCurrent_v2", 0, c.handle); err != nil {
		return err
	}
	err := f()
	if _, popErr := get("cuCtxPopCurrent_v2"); popErr != nil {
		return errors.Join(err, popErr)
	}
	return err
}

func (c *Context) call(name string, outputs int, args ...uintptr) (results [2]uintptr, err error) {
	err = c.enter(func() error {
		results, err = call(name, outputs, args...)
		return err
	})
	return results, err
}

func (c *Context) do(name string, args ...uintptr) error {
	_, err := c.call(name, 0, args...)
	return err
}

func (c *Context) get(name string, args ...uintptr) (uintptr, error) {
	results, err := c.call(name, 1, args...)
	return results[0], err
}
