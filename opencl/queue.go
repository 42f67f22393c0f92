package opencl

// Queue holds copies and launches that run in order. They may not start until
// [Queue.Flush] or [Queue.Finish] is called.
type Queue uintptr

// NewQueue returns an empty queue.
func (c *Context) NewQueue() (Queue, error) {
	q, err := create("clCreateCommandQueue", c.handle, c.device, 0)
	return Queue(q), err
}

// Release frees the queue once its work has ended.
func (q Queue) Release() error { return do("clReleaseCommandQueue", uintptr(q)) }

// Upload queues a copy of src to the start of dst.
func (q Queue) Upload(dst Buffer, src Pinned) error {
	return do("clEnqueueWriteBuffer", uintptr(q), uintptr(dst), 0, 0, uintptr(len(src)), src.address(), 0, 0, 0)
}

// Download queues a copy from the start of src that fills dst.
func (q Queue) Download(dst Pinned, src Buffer) error {
	return do("clEnqueueReadBuffer", uintptr(q), uintptr(src), 0, 0, uintptr(len(dst)), dst.address(), 0, 0, 0)
}

// Zero queues the clearing of the first n bytes of dst.
func (q Queue) Zero(dst Buffer, n int) error {
	var f frame
	defer f.release()
	return do("clEnqueueFillBuffer", uintptr(q), uintptr(dst), f.text(""), 1, 0, uintptr(n), 0, 0, 0)
}

// Launch queues a kernel on groups work-groups of size work-items each. Every
// parameter must be a buffer or a 64-bit integer.
func (q Queue) Launch(k *Kernel, groups, size int, args ...uint64) error {
	var f frame
	defer f.release()
	k.arguments.Lock()
	defer k.arguments.Unlock()
	for i := range args {
		if err := do("clSetKernelArg", k.handle, uintptr(i), 8, addressOf(&f, &args[i])); err != nil {
			return err
		}
	}
	total := groups * size
	return do("clEnqueueNDRangeKernel", uintptr(q), k.handle, 1, 0, addressOf(&f, &total), addressOf(&f, &size), 0, 0, 0)
}

// Flush starts the queued work.
func (q Queue) Flush() error { return do("clFlush", uintptr(q)) }

// Finish waits for all the queued work.
func (q Queue) Finish() error { return do("clFinish", uintptr(q)) }
