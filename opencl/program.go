package opencl

import (
	"errors"
	"fmt"
	"sync"
)

// Program is compiled device code.
type Program uintptr

// Build compiles OpenCL C. If that fails, the error holds the compiler's log.
func (c *Context) Build(source, options string) (Program, error) {
	var f frame
	defer f.release()
	text := f.text(source)
	handle, err := create("clCreateProgramWithSource", c.handle, 1, addressOf(&f, &text), 0)
	if err != nil {
		return 0, err
	}
	if err := do("clBuildProgram", handle, 0, 0, f.text(options), 0, 0); err != nil {
		const buildLog = 0x1183
		log, logErr := queryText("clGetProgramBuildInfo", handle, c.device, buildLog)
		return 0, errors.Join(fmt.Errorf("%w: %s", err, log), logErr, Program(handle).Release())
	}
	return Program(handle), nil
}

// Release frees the program once its kernels have been released.
func (p Program) Release() error { return do("clReleaseProgram", uintptr(p)) }

// Kernel is a function of a program.
type Kernel struct {
	handle uintptr
	// OpenCL keeps arguments in the kernel, from their setting to the launch.
	arguments sync.Mutex
}

// Kernel finds a kernel by name.
func (p Program) Kernel(name string) (*Kernel, error) {
	var f frame
	defer f.release()
	handle, err := create("clCreateKernel", uintptr(p), f.text(name))
	if err != nil {
		return nil, err
	}
	return &Kernel{handle: handle}, nil
}

// Release frees the kernel once its launches have ended.
func (k *Kernel) Release() error { return do("clReleaseKernel", k.handle) }
