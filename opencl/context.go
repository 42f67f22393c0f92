package opencl

import (
	"errors"
	"unsafe"
)

// Context owns the buffers, queues and programs of one device.
type Context struct {
	device, handle uintptr
	mapper         Queue // maps and unmaps pinned memory
}

// Open returns a new context on the device.
func (d Device) Open() (*Context, error) {
	var f frame
	defer f.release()
	handle, err := create("clCreateContext", 0, 1, addressOf(&f, &d.id), 0, 0)
	if err != nil {
		return nil, err
	}
	c := &Context{device: d.id, handle: handle}
	if c.mapper, err = c.NewQueue(); err != nil {
		return nil, errors.Join(err, do("clReleaseContext", handle))
	}
	return c, nil
}

// Close releases the context.
func (c *Context) Close() error {
	return errors.Join(c.mapper.Release(), do("clReleaseContext", c.handle))
}

// Buffer is device memory.
type Buffer uintptr

// Values of cl_mem_flags.
const readWrite, allocHostPointer = 1 << 0, 1 << 4

// Alloc returns n bytes of device memory, not cleared. A driver may put off
// finding the memory, and fail when the buffer is first used.
func (c *Context) Alloc(n int) (Buffer, error) {
	b, err := create("clCreateBuffer", c.handle, readWrite, uintptr(n), 0)
	return Buffer(b), err
}

// Release frees the buffer once the work that uses it has ended.
func (b Buffer) Release() error { return do("clReleaseMemObject", uintptr(b)) }

// Pinned is host memory from [Context.AllocPinned], or a slice of it. Copies run
// after their call has returned, so they must never be given Go's own memory
// converted to this type.
type Pinned []byte

func (p Pinned) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(p))) }

// AllocPinned returns n bytes of host memory, not cleared, that the driver can
// copy from and to at full speed, and the function that frees them.
func (c *Context) AllocPinned(n int) (p Pinned, free func() error, err error) {
	const blocking, mapReadWrite = 1, 1<<0 | 1<<1
	handle, err := create("clCreateBuffer", c.handle, readWrite|allocHostPointer, uintptr(n), 0)
	if err != nil {
		return nil, nil, err
	}
	address, err := create("clEnqueueMapBuffer", uintptr(c.mapper), handle, blocking, mapReadWrite, 0, uintptr(n), 0, 0, 0)
	if err != nil {
		return nil, nil, errors.Join(err, Buffer(handle).Release())
	}
	return view(address, n), func() error {
		err := do("clEnqueueUnmapMemObject", uintptr(c.mapper), handle, address, 0, 0, 0)
		return errors.Join(err, c.mapper.Finish(), Buffer(handle).Release())
	}, nil
}
