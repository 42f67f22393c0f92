package cuda

import "encoding/binary"

// Module is a unit of loaded device code.
type Module uintptr

// Function is a kernel in a module.
type Function uintptr

// Launch is the shape and the arguments of one run of a kernel.
type Launch struct {
	Function        Function
	Blocks, Threads int
	// Shared is the dynamic shared memory of a block, in bytes.
	Shared int
	// Args holds one value for each parameter. A parameter narrower than 64 bits
	// gets the low bits of its value.
	Args []uint64
}

// Load compiles PTX for the device, or takes it from the driver's cache.
func (c *Context) Load(ptx []byte) (m Module, err error) {
	err = c.enter(func() error {
		m, err = load(ptx)
		return err
	})
	return m, err
}

// Unload releases a module and its functions.
func (c *Context) Unload(m Module) error { return c.do("cuModuleUnload", uintptr(m)) }

// Function finds a kernel by name, and allows it up to shared bytes of dynamic
// shared memory for each block.
func (c *Context) Function(m Module, name string, shared int) (f Function, err error) {
	const maxDynamicSharedSize = 8
	err = c.enter(func() error {
		if f, err = function(m, name); err != nil {
			return err
		}
		_, err = call("cuFuncSetAttribute", 0, uintptr(f), maxDynamicSharedSize, uintptr(shared))
		return err
	})
	return f, err
}

// Occupancy returns how many blocks of a kernel one multiprocessor runs at once.
func (c *Context) Occupancy(f Function, threads, shared int) (int, error) {
	blocks, err := c.get("cuOccupancyMaxActiveBlocksPerMultiprocessor", uintptr(f), uintptr(threads), uintptr(shared))
	return int(blocks), err
}

// Launch queues a kernel. The arguments are copied before it returns.
func (c *Context) Launch(s Stream, l Launch) error {
	return c.enter(func() error { return launch(s, l) })
}

// launch serves -tags mumax too. That package's LaunchKernel stores pointers into C memory that it has not cleared.
// Go's collector reads what lay there as pointers, and now and then ends the program.
func launch(s Stream, l Launch) error {
	n := len(l.Args)
	return withBuffer(16*n+1, func(buffer []byte) error {
		pointers, values := buffer[:8*n], buffer[8*n:]
		for i, arg := range l.Args {
			binary.NativeEndian.PutUint64(values[8*i:], arg)
			binary.NativeEndian.PutUint64(pointers[8*i:], uint64(address(values[8*i:])))
		}
		_, err := call("cuLaunchKernel", 0, uintptr(l.Function),
			uintptr(l.Blocks), 1, 1, uintptr(l.Threads), 1, 1, uintptr(l.Shared), uintptr(s), address(buffer), 0)
		return err
	})
}
