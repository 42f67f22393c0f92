package cuda

// Ptr is an address in device memory.
type Ptr uint64

// Pinned is page-locked host memory from [Context.AllocPinned], or a slice of
// it. Copies run after their call has returned, so they must never be given Go's
// own memory converted to this type.
type Pinned []byte

// Ptr returns the address at which a kernel can read and write the memory itself, across the bus.
func (p Pinned) Ptr() Ptr { return Ptr(address(p)) }

// FreeMemory returns how many bytes of the device's memory are free.
func (c *Context) FreeMemory() (int64, error) {
	results, err := c.call("cuMemGetInfo_v2", 2)
	return int64(results[0]), err
}

// Alloc returns n bytes of device memory, aligned to 256 and not cleared.
func (c *Context) Alloc(n int) (Ptr, error) {
	p, err := c.get("cuMemAlloc_v2", uintptr(n))
	return Ptr(p), err
}

// Free releases what Alloc returned. It may wait for all work on the device.
func (c *Context) Free(p Ptr) error { return c.do("cuMemFree_v2", uintptr(p)) }

// AllocPinned returns n bytes of page-locked host memory, not cleared, that
// every context in the process can copy from and to.
func (c *Context) AllocPinned(n int) (Pinned, error) {
	const portable = 1
	p, err := c.get("cuMemHostAlloc", uintptr(n), portable)
	if err != nil {
		return nil, err
	}
	return bytesAt(p, n), nil
}

// FreePinned releases what AllocPinned returned. It may wait for all work on
// the device.
func (c *Context) FreePinned(p Pinned) error { return c.do("cuMemFreeHost", address(p)) }

// Upload queues a copy of src to the device.
func (c *Context) Upload(s Stream, dst Ptr, src Pinned) error {
	return c.do("cuMemcpyHtoDAsync_v2", uintptr(dst), address(src), uintptr(len(src)), uintptr(s))
}

// Download queues a copy from the device that fills dst.
func (c *Context) Download(s Stream, dst Pinned, src Ptr) error {
	return c.do("cuMemcpyDtoHAsync_v2", address(dst), uintptr(src), uintptr(len(dst)), uintptr(s))
}

// Zero queues the clearing of n bytes of device memory.
func (c *Context) Zero(s Stream, dst Ptr, n int) error {
	return c.do("cuMemsetD8Async", uintptr(dst), 0, uintptr(n), uintptr(s))
}
