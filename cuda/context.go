package cuda

import (
	"cmp"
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
	c := &Context{device: device}
	err = onThread(func() error {
		c.handle, err = get("cuDevicePrimaryCtxRetain", device)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close releases the context. Call it once.
func (c *Context) Close() error {
	return onThread(func() error {
		_, err := call("cuDevicePrimaryCtxRelease_v2", 0, c.device)
		return err
	})
}

// relaxedCapture is CU_STREAM_CAPTURE_MODE_RELAXED.
const relaxedCapture = 2

// onThread keeps f on one OS thread, whose capture mode is relaxed meanwhile. In the default mode, while any
// thread captures a CUDA graph, a call that allocates or waits would fail and break that capture.
func onThread(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	mode, err := exchange("cuThreadExchangeStreamCaptureMode", relaxedCapture)
	if err != nil {
		return err
	}
	err = f()
	_, restoreErr := exchange("cuThreadExchangeStreamCaptureMode", mode)
	return cmp.Or(err, restoreErr)
}

// enter runs f with the context current, which it is for one OS thread.
func (c *Context) enter(f func() error) error {
	return onThread(func() error {
		if _, err := call("cuCtxPushCurrent_v2", 0, c.handle); err != nil {
			return err
		}
		err := f()
		_, popErr := get("cuCtxPopCurrent_v2")
		return cmp.Or(err, popErr)
	})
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
